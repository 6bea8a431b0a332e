#!/usr/bin/env bash
# Each format that we write. The files in tests/data/formats come from the first release, and every
# later one must read them: add to them, and never replace them.
. "$(dirname "$0")/../lib.sh"

a_first_release_trace_opens() {
	TRACE=$DATA/formats/$1
	expect_calls alpha 20 beta 3 nest 4 plugin 5 nap 1 inside 1
	expect_eq "$(info '"\(.events) \(.processes[0].program) \(.processes[0].host)"')" '71 puppet example'
	expect_eq "$(fact nap total_ns)" "$2"
	expect_eq "$(fact inside unfinished_calls)" 1
}
check a_first_release_trace_opens fdr.xray 10133465
check a_first_release_trace_opens fdr.xray.zst 32837230

a_first_release_basic_log_opens() {
	TRACE=$DATA/formats/basic.xray
	expect_calls '#1' 20 '#2' 3 '#4' 4 '#8' 5
	expect_eq "$(fact '#3' total_ns)" 10072915
}
check a_first_release_basic_log_opens

llvm_xray_reads_a_basic_log() {
	need "$1"
	build threads.c
	XRAYD_OPTIONS=mode=basic traced ./threads 3 10000
	expect_eq "$(info '"\(.events) \(.lost_events)"')" '60000 0'
	expect_eq "$(od -An -td2 -N4 "$(trace_files)" | xargs)" '3 0'
	expect_status 0 "$1" account -m threads -f csv "$(trace_files)"
	expect_match stdout '^[0-9]+,30000,.*"work"$'
}
for version in 14 19 22; do
	check llvm_xray_reads_a_basic_log llvm-xray-$version
done

the_exact_CPU_follows_a_migration() {
	local cpu cpus

	mapfile -t cpus < <(lscpu --online --parse=cpu | grep -v '#' | sed -n '1p;$p')
	((cpus[0] != cpus[1])) || skip "needs two CPUs"
	taskset -c "${cpus[0]}" taskset -c "${cpus[1]}" true || skip "may not choose its CPU"
	need llvm-xray
	build_scripted_tracee
	XRAYD_OPTIONS=cpu=exact start traced ./scripted_tracee
	for cpu in "${cpus[@]}" "${cpus[@]}"; do
		taskset -pc "$cpu" "$pid" >/dev/null
		ask alpha 1
	done
	finish
	expect_eq "$(llvm-xray convert -f yaml "$(trace_files)" | grep function-enter | grep -oP 'cpu: \K\d+' | xargs)" \
		"${cpus[*]} ${cpus[*]}"
}
check the_exact_CPU_follows_a_migration
