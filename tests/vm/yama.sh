#!/usr/bin/env bash
# Under each of Yama's ptrace_scope values, switching works or says what it needs. Ubuntu has 1.
# shellcheck source=tests/vm/guest.sh
. "$(dirname "$0")/guest.sh"

# start_daemon [PREFIX...]: it must not hold the program's input open.
start_daemon() (
	[[ ! -v to_program ]] || exec {to_program}>&-
	"$@" xrayd --out "$OUT" --daemon --pid-file xrayd.pid
)

# start_collector private|record|own_xrayd|root_xrayd: sets $tracer, which runs a command as alice.
start_collector() {
	tracer=("${as_alice[@]}" traced)
	case $1 in
	record) tracer=("${as_alice[@]}" xrayctl record --) ;;
	own_xrayd) start_daemon "${as_alice[@]}" ;;
	root_xrayd) start_daemon ;;
	esac
}

stop_collector() {
	local daemon

	[[ -e xrayd.pid ]] || return 0
	daemon=$(<xrayd.pid)
	kill "$daemon"
	wait_for ended "$daemon"
}

# start_dormant SCOPE COLLECTOR: sets $program, which waits inside a traced function.
start_dormant() {
	set_ptrace_scope "$1"
	open_to_all
	start_collector "$2"
	XRAYD_OPTIONS=start=off start "${tracer[@]}" ./scripted_tracee
	ask inside
	ask pid
	program=$REPLY
}

# finish_with FUNCTION COUNT...: ends the program and its collector, and checks the trace.
finish_with() {
	finish
	wait_for no_segments
	stop_collector
	expect_calls "$@"
}

the_kernel_keeps_a_user_out_of_their_own_process() {
	start_dormant 1 private
	expect_status 1 "${as_alice[@]}" head -c 1 "/proc/$program/mem"
	expect_match stderr 'Permission denied'
	finish
	wait_for no_segments
}
check the_kernel_keeps_a_user_out_of_their_own_process

an_ordinary_user_switches_with_stacks_at_scope_1() {
	start_dormant 1 "$1"
	ask alpha 3
	expect_status 0 "${as_alice[@]}" xrayctl on "$program" --stacks
	expect_empty stderr
	ask alpha 10
	"${as_alice[@]}" xrayctl off "$program"
	ask alpha 5
	finish_with alpha 10
	expect_eq "$(report '[.functions[].name] | sort | join(" ")')" 'alpha inside'
}
for collector in private record own_xrayd root_xrayd; do
	check an_ordinary_user_switches_with_stacks_at_scope_1 $collector
done

a_restarted_xrayd_needs_sudo_until_the_program_forks() {
	start_dormant 1 own_xrayd
	stop_collector
	start_collector own_xrayd
	expect_status 1 "${as_alice[@]}" xrayctl on "$program"
	expect_match stderr 'ptrace_scope is 1.*running when it started.*sudo'
	expect_eq "$(status_of "$program" .state)" off
	xrayctl on "$program"
	ask alpha 10
	xrayctl off "$program"
	ask daemon
	ask pid
	"${as_alice[@]}" xrayctl on "$REPLY"
	ask alpha 20
	finish_with alpha 30
}
check a_restarted_xrayd_needs_sudo_until_the_program_forks

roots_xrayd_switches_without_stacks_and_says_why() {
	start_dormant "$1" root_xrayd
	if (($1 == 1)); then
		stop_collector
		start_collector root_xrayd
	fi
	expect_status 0 "${as_alice[@]}" xrayctl on "$program" --stacks
	expect_match stderr "already open are not shown.*ptrace_scope is $1"
	ask alpha 10
	finish_with alpha 10
}
check roots_xrayd_switches_without_stacks_and_says_why 1
check roots_xrayd_switches_without_stacks_and_says_why 2

check attaching_needs_sudo_at_scope_1

scope_2_needs_sudo() {
	start_dormant 2 private
	expect_status 1 "${as_alice[@]}" xrayctl on "$program"
	expect_match stderr 'ptrace_scope is 2.*sudo'
	xrayctl on "$program"
	ask alpha 10
	finish_with alpha 10
}
check scope_2_needs_sudo

# This one comes last, because the setting stays.
scope_3_allows_only_tracing_from_the_start() {
	start_dormant 3 root_xrayd
	expect_status 1 xrayctl on "$program"
	expect_match stderr 'ptrace_scope is 3.*start=on'
	expect_no_match stderr sudo
	expect_eq "$(status_of "$program" .state)" off
	echo alpha 10 | "${tracer[@]}" ./scripted_tracee
	finish_with alpha 10
}
check scope_3_allows_only_tracing_from_the_start
