#!/usr/bin/env bash
# The cases that are particular to the emulated AArch64 machine: see run, beside this file.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/attach.sh
. "$SOURCE_DIR/tests/attach.sh"

the_readmes_first_commands_work() {
	clang -O2 -pthread -fxray-instrument -fxray-instruction-threshold=1 "$SOURCE_DIR/examples/primes.c" -o app
	LD_PRELOAD=libxraypreload.so ./app
	xrayctl report >printed
	expect_match printed '300,000 .*is_prime'
	rm -r xray.data
	xrayctl record -- ./app
	expect_calls is_prime 300000
	note "$(uname -rm), pages of $(awk '/KernelPageSize/ { print $2; exit }' /proc/self/smaps)K"
}
check the_readmes_first_commands_work

the_readmes_production_lines_work() {
	local daemon

	build_scripted_tracee
	xrayd --out "$OUT" --daemon --pid-file xrayd.pid
	XRAYD_OPTIONS=start=off start env LD_PRELOAD=libxraypreload.so ./scripted_tracee
	ask nap 1
	xrayctl on "$pid" --for 10s --budget 5%
	ask nap 1
	ask nap 700
	ask nap 1
	wait_for prints off status_of "$pid" .state
	ask nap 1
	finish
	wait_for no_segments
	daemon=$(<xrayd.pid)
	kill "$daemon"
	wait_for ended "$daemon"
	xrayctl slowest nap "$OUT" >printed
	expect_match printed '^nap: 3 calls'
	expect_match printed '^#1 +[789][0-9][0-9] ms'
}
check the_readmes_production_lines_work

# The program checks its own results. With a faster timer, an emulated one would only handle signals.
on_and_off_cycles_under_busy_threads_do_no_harm() {
	build restless.c -DALARM_US=50000
	build_plugin odd
	build_plugin even
	start_xrayd --mode flight
	XRAYD_OPTIONS='start=off buffer=1M' start nice -n 19 traced ./restless
	ask ready
	expect_status 0 "$BUILD_DIR/tests/switch_cycles" "$pid" "$1"
	expect_match stdout "^$1 cycles"
	expect_empty stderr
	expect_eq "$(status_of "$pid" .patched)" 0
	xrayctl flush "$pid"
	finish
	collected
	expect_empty program.log
	expect "$(calls triple) > 0"
	note "$(info '.events + .lost_events') events"
}
TIMEOUT=1800 check on_and_off_cycles_under_busy_threads_do_no_harm "${XR_CYCLES:-1000}"

# The tools that read it run on the host.
a_trace_reads_on_the_other_processor() {
	need native-xrayctl llvm-xray-19
	build threads.c
	traced ./threads 3 1000
	expect_calls work 3000
	diff <(xrayctl report --json "$OUT" | query .functions) <(native-xrayctl report --json "$OUT" | query .functions)
	llvm-xray-19 account -m threads -f csv "$OUT"/*.xray >theirs
	expect_match theirs '^[0-9]+,3000,.*"work"$'
	native-xrayctl account -m threads -f csv "$OUT"/*.xray | diff <(cut -d , -f 1,2 theirs) <(cut -d , -f 1,2)
}
check a_trace_reads_on_the_other_processor

attaching_refuses_vectors_that_a_signal_frame_cannot_hold() {
	local setting=/proc/sys/abi/sve_default_vector_length

	[[ -e $setting ]] || skip "needs SVE"
	build_target
	echo 128 >$setting
	start_target vectors
	echo 64 >$setting
	expect_status 1 xrayctl record -p "$pid" --for 1ms
	expect_match stderr 'SVE vectors of more than 512 bits.*LD_PRELOAD'
	finish_target
}
check attaching_refuses_vectors_that_a_signal_frame_cannot_hold

# From the trampoline's start to its first return. The sled adds its own instructions.
the_fast_path_is_short_and_has_no_call_and_no_atomic_update() {
	local count

	objdump -d --no-show-raw-insn "--disassemble=xr_trampoline_$1" "$PRELOAD" |
		awk -F '\t' '$2 && !ended { print $2; ended = $2 == "ret" }' >instructions
	expect_match instructions '^stlr$'
	expect_no_match instructions '^(bl|br|svc|ld[a]?x|st[l]?x|cas|swp|(ld|st)(add|set|clr|eor|[su]m))'
	count=$(($(wc -l <instructions) + $2))
	note "$count instructions, of which $2 are the sled's"
	expect "$count <= 45"
}
check the_fast_path_is_short_and_has_no_call_and_no_atomic_update entry 5
check the_fast_path_is_short_and_has_no_call_and_no_atomic_update exit 5
check the_fast_path_is_short_and_has_no_call_and_no_atomic_update tail 7
