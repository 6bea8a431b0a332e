#!/usr/bin/env bash
# Unusual builds are traced. Where nothing can be, the stated cause is the true one.
. "$(dirname "$0")/../lib.sh"

# expect_cause REGEX COMMAND...: that is the one reason given for tracing nothing.
expect_cause() {
	expect_status 0 "${@:2}"
	expect_match stderr "$1"
	expect_no_match stderr 'needs sleds|small functions only'
}

sleds_of_every_tuning_are_patched() {
	local CLANG=$1 cpu count=0

	need "$CLANG"
	"$CLANG" --print-supported-cpus 2>cpus
	echo '#include "program.h"
		TRACED int callee(int x) { KEEP(); return x; }' >tuned.c
	while read -r cpu; do
		count=$((count + 1))
		echo "__attribute__((target(\"tune=$cpu\"))) TRACED int f$count(int x)
			{ __xray_customevent(\"\", 1); KEEP(); return x ? callee(x) : 0; }" >>tuned.c
	done < <(grep -oP '^\t\K\S+' cpus)
	echo "UNTRACED int main(void) { $(seq -f 'f%g(0);' $count) $(seq -f 'f%g(1);' $count) }" >>tuned.c
	expect_match tuned.c tune=silvermont
	build tuned.c -w -I "$SOURCE_DIR/tests/programs"
	expect_status 0 traced ./tuned
	expect_empty stderr
	expect_eq "$(report '[.calls, .unfinished_calls, .calls_without_entry] | tojson')" "[$((3 * count)),0,0]"
}
check sleds_of_every_tuning_are_patched clang-14
check sleds_of_every_tuning_are_patched clang-22

# build_with_gcc FLAG...: makes ./threads.
build_with_gcc() {
	compile gcc -O1 -w -pthread -D_GNU_SOURCE -finstrument-functions -o threads \
		"$SOURCE_DIR/tests/programs/threads.c" "$@"
}

a_shared_sanitizer_runtime_accepts_the_library() {
	build_with_gcc -fsanitize="$1"
	setarch -R ./threads 2 50 || skip "this sanitizer does not run here"
	expect_status 0 setarch -R traced ./threads 2 50
	expect_empty stderr
	expect_calls work 100
}
for sanitizer in address leak thread; do
	check a_shared_sanitizer_runtime_accepts_the_library $sanitizer
done

record_keeps_the_programs_own_sanitizer_options() {
	echo '__attribute__((no_instrument_function))
		const char *__asan_default_options(void) { return "detect_leaks=0"; }' >options.c
	build_with_gcc -fsanitize=address options.c
	ASAN_OPTIONS=atexit=1 expect_status 0 setarch -R xrayctl record -- ./threads 2 50
	expect_match stderr 'AddressSanitizer exit stats'
	expect_calls work 100
}
check record_keeps_the_programs_own_sanitizer_options

record_names_a_set_id_bit() {
	need_root
	build threads.c -o built
	install -o 61001 -g 61001 -m "$1" built threads
	[[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "this file system ignores the bit"
	expect_cause "is set-$2-ID" xrayctl record -- ./threads 1 1
	# Here the kernel ignores the bit, so it is not the cause.
	install -o 61001 -g 61001 -m "$1" /bin/true plain
	expect_status 0 setpriv --no-new-privs xrayctl record -- ./plain
	expect_match stderr 'needs sleds'
}
check record_names_a_set_id_bit 4755 user
check record_names_a_set_id_bit 2755 group

record_says_why_nothing_was_traced() {
	build_with_gcc -static
	expect_cause 'statically linked' xrayctl record -- ./threads 1 1
	printf '#!/bin/sh\ntrue\n' >script
	chmod +x script
	expect_cause 'is a script' xrayctl record -- ./script
	build threads.c
	expect_cause 'start=off' xrayctl record --start off -- ./threads 1 1
	expect_cause 'only= and skip=' xrayctl record --skip work -- ./threads 1 1
	XRAY_OPTIONS=patch_premain=true expect_cause 'built for tracing' xrayctl record -- ./threads 1 1
	expect_status 0 xrayctl record -- true
	expect_match stderr 'true needs sleds'
}
check record_says_why_nothing_was_traced

root_is_not_told_to_use_sudo() {
	local limited=(setpriv --bounding-set -all --inh-caps -all)

	need_root
	build_scripted_tracee
	XRAYD_OPTIONS=start=off start "${limited[@]}" traced ./scripted_tracee
	ask undumpable
	expect_status 1 "${limited[@]}" xrayctl on "$pid"
	expect_match stderr 'lack CAP_SYS_PTRACE'
	expect_no_match stderr sudo
	finish
	collected

	start setpriv --reuid 61001 --regid 61001 --clear-groups cat
	ask ready
	expect_status 1 "${limited[@]}" xrayctl off "$pid"
	expect_match stderr 'another user.*lack CAP_SYS_PTRACE'
	expect_no_match stderr sudo
	finish
}
check root_is_not_told_to_use_sudo

# WHO LOST_EVENTS
the_loss_in_a_jailed_child_is_reported() {
	build jailed.c
	mkdir jail
	xrayctl record -- ./jailed "$1"
	expect_eq "$(info .lost_events)" "$2"
	expect_match <(info '.warnings[]') 'cannot make a segment'
}
MOUNTS=1 check the_loss_in_a_jailed_child_is_reported parent 400
MOUNTS=1 check the_loss_in_a_jailed_child_is_reported child 400
MOUNTS=1 check the_loss_in_a_jailed_child_is_reported daemon 0

a_jail_with_its_own_directory_is_reported() {
	build jailed.c
	mkdir -p "jail$XRAYD_DIR"
	xrayctl record -- ./jailed parent
	expect_match <(info '.warnings[]') 'is now another directory'
}
MOUNTS=1 check a_jail_with_its_own_directory_is_reported

a_jail_that_shares_the_directory_is_traced() {
	build jailed.c
	mkdir -p "jail$XRAYD_DIR"
	mount --bind "$XRAYD_DIR" "jail$XRAYD_DIR"
	xrayctl record -- ./jailed parent
	expect_calls serve 200
	expect_eq "$(info '.warnings | length')" 0
}
MOUNTS=1 check a_jail_that_shares_the_directory_is_traced

# Some versions report success for any madvise(), and a child would then share its parent's buffer.
qemu_user_is_refused_or_exact() {
	local qemu=qemu-$HOSTTYPE

	need "$qemu"
	build_scripted_tracee
	printf '%s\n' 'alpha 10' 'fork 20' | expect_status 0 "$qemu" -E LD_PRELOAD="$PRELOAD" ./scripted_tracee
	collected
	if [[ -d $OUT ]]; then
		expect_eq "$(trace_files | wc -l)" 2
		expect_calls alpha 10 beta 20
	else
		expect_match stderr 'not tracing: .*madvise'
		expect_no_match stderr '5\.14'
	fi
}
check qemu_user_is_refused_or_exact
