#!/usr/bin/env bash
# A program that patches itself through LLVM's interface, while it is patched from outside too.
# strace holds one side up in the middle.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../linked.sh"

declare -A SYSCALLS=([pwrite64]=18 [ptrace]=101 [membarrier]=324)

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
	head -n 2 <&"$from_program" >stdout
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
	local tracer switcher

	build_client
	strace -f -qq -o strace.log -e trace="$1" -e inject="$1":delay_enter=5000000:when=1 \
		xrayd --out "$OUT" 2>xrayd.log &
	tracer=$!
	wait_for grep -q '^xrayd: ready' xrayd.log
	XRAYD_OPTIONS=start=off LD_PRELOAD=$PRELOAD start ./client max_id wait patch wait patch
	read -r -t 60 -u "$from_program"
	xrayctl on "$pid" "${@:2}" 2>xrayctl.log &
	switcher=$!
	wait_for a_collector_is_in "$1"
	tell
	expect_match <(head -n 2 <&"$from_program") '^patch: 2'
	expect_match program.log 'could not switch its sleds'
	signal_collectors KILL
	kill "$switcher"
	wait "$tracer" "$switcher" || true
	tell
	expect_match <(head -n 2 <&"$from_program") '^patch: 1'
	finish
	start_xrayd
	collected
}
check the_program_gives_way_to_a_stalled_collector_but_not_to_a_dead_one membarrier
check the_program_gives_way_to_a_stalled_collector_but_not_to_a_dead_one ptrace --stacks
