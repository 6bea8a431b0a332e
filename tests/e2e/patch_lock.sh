#!/usr/bin/env bash
# The program, its collector and xrayctl all patch the same code, one at a time.
# strace holds one of them up in the middle, or set_patch_lock stands in for it.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../linked.sh"

declare -A SYSCALLS=([pwrite64]=18 [ptrace]=101 [clock_nanosleep]=230 [membarrier]=324)

build_client() {
	need strace
	build_linked llvm_client.cpp -rdynamic "${EVENT_FLAGS[@]}" -o client
}

# is_in SYSCALL PID...
is_in() {
	local process

	for process in "${@:2}"; do
		! grep -qs "^${SYSCALLS[$1]} " /proc/"$process"/task/*/syscall || return 0
	done
	return 1
}

# answers COUNT: the client's next lines, in the file stdout.
answers() {
	head -n "$1" <&"$from_program" >stdout
}

# start_slow_xrayd SYSCALL [STRACE_FLAG...]: its first such call takes 5 s. Sets $strace_pid.
start_slow_xrayd() {
	strace -f -qq -o strace.log "${@:2}" -e trace="$1" -e inject="$1":delay_enter=5000000:when=1 \
		xrayd --out "$OUT" 2>xrayd.log &
	strace_pid=$!
	wait_for grep -q '^xrayd: ready' xrayd.log
}

# start_slow_patcher STEP...: its first write to its code takes 5 s. Sets $program.
start_slow_patcher() {
	XRAYD_OPTIONS=start=off start strace -qq -o strace.log -E "LD_PRELOAD=$PRELOAD" \
		-e trace=pwrite64 -e inject=pwrite64:delay_enter=5000000:when=1 ./client max_id wait "$@"
	read -r -t 60 -u "$from_program"
	program=$(children "$pid")
}

xrayctl_does_not_patch_while_the_program_does() {
	local program

	build_client
	start_slow_patcher patch wait work
	tell
	wait_for is_in pwrite64 "$program"
	expect_status 1 xrayctl on "$program"
	expect_match stderr 'it is patching itself'
	expect_eq "$(status_of "$program" .state)" off
	answers 2
	xrayctl on "$program"
	tell
	finish
}
check xrayctl_does_not_patch_while_the_program_does

a_time_that_ends_while_the_program_patches_still_ends() {
	local program

	build_client
	start_slow_patcher unpatch=1 wait
	xrayctl on "$program" --for 2s
	tell
	wait_for is_in pwrite64 "$program"
	wait_for prints 0 status_of "$program" .patched
	finish
}
check a_time_that_ends_while_the_program_patches_still_ends

a_collector_is_in() {
	local collectors

	mapfile -t collectors < <(collector_pids)
	is_in "$1" "${collectors[@]}"
}

# the_program_gives_way_to_a_stalled_collector_but_not_to_a_dead_one SYSCALL [FLAG]
the_program_gives_way_to_a_stalled_collector_but_not_to_a_dead_one() {
	local strace_pid switcher

	build_client
	start_slow_xrayd "$1"
	XRAYD_OPTIONS=start=off LD_PRELOAD=$PRELOAD start ./client max_id wait patch wait patch
	read -r -t 60 -u "$from_program"
	xrayctl on "$pid" "${@:2}" 2>xrayctl.log &
	switcher=$!
	wait_for a_collector_is_in "$1"
	tell
	answers 2
	expect_match stdout '^patch: 2'
	expect_match program.log 'could not switch its sleds'
	signal_collectors KILL
	kill "$switcher"
	wait "$strace_pid" "$switcher" || true
	tell
	answers 2
	expect_match stdout '^patch: 1'
	finish
	start_xrayd
	collected
}
check the_program_gives_way_to_a_stalled_collector_but_not_to_a_dead_one membarrier
check the_program_gives_way_to_a_stalled_collector_but_not_to_a_dead_one ptrace --stacks

# set_patch_lock held|free|orphaned: in the case's only segment.
set_patch_lock() {
	[[ -e set_patch_lock ]] || build set_patch_lock.c -I"$SOURCE_DIR/src"
	./set_patch_lock "$XRAYD_DIR"/*.seg "$1"
}

the_program_waits_once_for_each_stall() {
	build_client
	XRAYD_OPTIONS=start=off start traced ./client max_id wait patch patch patch wait patch wait patch
	answers 1
	set_patch_lock held
	tell
	answers 4
	expect_eq "$(grep -c '^patch: 2' stdout)" 3
	expect_eq "$(grep -c 'could not switch' program.log)" 1
	set_patch_lock free
	tell
	answers 2
	expect_match stdout '^patch: 1'
	set_patch_lock held
	finish
	expect_eq "$(grep -c 'could not switch' program.log)" 2
}
check the_program_waits_once_for_each_stall

# With one thread, the program has no other reason to.
cores_are_synced_after_a_patcher_that_died() {
	build_client
	XRAYD_OPTIONS=start=off start strace -qq -o strace.log -E "LD_PRELOAD=$PRELOAD" \
		-e trace=membarrier ./client max_id wait patch
	answers 1
	set_patch_lock "$1"
	finish
	expect_eq "$(awk '/^membarrier/ { n++ } END { print n + 0 }' strace.log)" "$2"
}
check cores_are_synced_after_a_patcher_that_died orphaned 1
check cores_are_synced_after_a_patcher_that_died free 0

a_request_whose_client_goes_while_it_waits_is_dropped() {
	local client

	build_scripted_tracee
	XRAYD_OPTIONS=start=off start traced ./scripted_tracee
	ask pid
	xrayctl flush "$pid"
	set_patch_lock held
	xrayctl on "$pid" &
	client=$!
	wait_for a_collector_is_in clock_nanosleep
	kill "$client" || true
	wait "$client" || true
	set_patch_lock free
	xrayctl flush "$pid"
	expect_eq "$(status_of "$pid" .patched)" 0
	finish
}
check a_request_whose_client_goes_while_it_waits_is_dropped

# Sets $client, which has found the turn taken at the end of its time.
start_client_that_waits() {
	start_shielded
	set_patch_lock free
	xrayctl on "$pid" --for 100s 2>client.log {to_program}>&- &
	client=$!
	wait_for grep -q staying client.log
	set_patch_lock held
	kill "$client"
	wait_for grep -q 'waiting to switch' client.log
}

a_client_that_keeps_the_time_waits_for_its_turn() {
	start_client_that_waits
	set_patch_lock free
	wait "$client"
	expect_eq "$(status_of "$pid" .patched)" 0
	finish
	collected
}
check a_client_that_keeps_the_time_waits_for_its_turn

a_waiting_client_gives_up_at_a_signal() {
	start_client_that_waits
	kill "$client"
	expect_status 1 wait "$client"
	expect_match client.log 'tracing is still on'
	finish
	collected
}
check a_waiting_client_gives_up_at_a_signal

a_waiting_client_ends_with_the_program() {
	start_client_that_waits
	finish
	expect_status 1 wait "$client"
	expect_match client.log 'has ended'
	collected
}
check a_waiting_client_ends_with_the_program

# A write to the trace takes 5 s once the file is called ./slow.
a_slow_disk_does_not_keep_the_program_from_patching() {
	local strace_pid switcher

	build_client
	start_slow_xrayd pwrite64 -P "$PWD/slow"
	start traced ./client work wait patch wait
	answers 1
	xrayctl flush "$pid"
	mv "$(trace_files)" slow
	xrayctl off "$pid" &
	switcher=$!
	wait_for grep -q pwrite64 strace.log
	tell
	answers 2
	expect_match stdout '^patch: 1'
	wait "$switcher"
	finish
	collected
	kill "$(children "$strace_pid")"
	wait "$strace_pid"
}
check a_slow_disk_does_not_keep_the_program_from_patching

# The collector asks for the turn to patch the library, and 20 ms later to hold the budget.
the_budget_does_not_pass_over_a_library_that_is_behind() {
	local collectors

	build_scripted_tracee
	build_plugin alpine
	XRAYD_OPTIONS='budget=5% skip=beta' start traced ./scripted_tracee
	ask pid
	xrayctl flush "$pid"
	mapfile -t collectors < <(collector_pids)
	kill -STOP "${collectors[@]}"
	ask load 1 alpine
	ask alpha 20000
	set_patch_lock held
	kill -CONT "${collectors[@]}"
	sleep 0.03
	set_patch_lock free
	xrayctl flush "$pid"
	xrayctl flush "$pid"
	ask load 7 alpine
	finish
	collected
	expect_calls alpine 7
}
check the_budget_does_not_pass_over_a_library_that_is_behind
