#!/usr/bin/env bash
# With this setting, only a process's tracer may write to its code through /proc/PID/mem.
KERNEL_ARGUMENTS=proc_mem.force_override=ptrace
# shellcheck source=tests/vm/guest.sh
. "$(dirname "$0")/guest.sh"

start_dormant() {
	XRAYD_OPTIONS=start=off start "${as_alice[@]}" traced ./scripted_tracee
	ask inside
}

context_switches() {
	grep ctxt_switches "/proc/$pid/status"
}

is_asleep() {
	grep -q '^State:.S' "/proc/$pid/status"
}

an_ordinary_user_switches_without_waking_the_program() {
	local before

	set_ptrace_scope 1
	open_to_all
	use_collector "$1"
	start_dormant
	wait_for is_asleep
	before=$(context_switches)
	"${as_alice[@]}" xrayctl on "$pid"
	expect_eq "$(context_switches)" "$before"
	expect_match "/proc/$pid/status" '^TracerPid:\s0$'
	expect_eq "$(status_of "$pid" '"\(.state) \(.patched)"')" 'on 5'
	ask alpha 10
	"${as_alice[@]}" xrayctl off "$pid"
	expect_eq "$(status_of "$pid" '"\(.state) \(.patched)"')" 'off 0'
	ask alpha 5
	finish
	collected
	expect_calls alpha 10
}
check an_ordinary_user_switches_without_waking_the_program private
check an_ordinary_user_switches_without_waking_the_program xrayd

stacks_and_a_time_limit_work() {
	set_ptrace_scope 1
	open_to_all
	start_dormant
	ask park 1
	expect_status 0 "${as_alice[@]}" xrayctl on "$pid" --stacks
	expect_empty stderr
	ask alpha 10
	"${as_alice[@]}" xrayctl on "$pid" --for 100ms
	wait_for prints off status_of "$pid" .state
	ask alpha 5
	finish
	collected
	expect_calls alpha 10
	expect_eq "$(report '[.functions[].name] | sort | join(" ")')" 'alpha inside'
}
check stacks_and_a_time_limit_work

sudo_switches_where_the_collector_may_not_be_the_tracer() {
	set_ptrace_scope 2
	open_to_all
	use_collector "$1"
	start_dormant
	expect_status 1 "${as_alice[@]}" xrayctl on "$pid"
	expect_match stderr 'ptrace_scope is 2.*sudo'
	expect_eq "$(status_of "$pid" .state)" off
	xrayctl on "$pid"
	ask alpha 10
	finish
	collected
	expect_calls alpha 10
}
check sudo_switches_where_the_collector_may_not_be_the_tracer private
check sudo_switches_where_the_collector_may_not_be_the_tracer xrayd

check attaching_needs_sudo_at_scope_1

a_debugger_is_named_as_the_obstacle() {
	build_scripted_tracee
	XRAYD_OPTIONS=start=off start strace -qq -o /dev/null traced ./scripted_tracee
	ask pid
	expect_status 1 xrayctl on "$REPLY"
	expect_match stderr 'force_override.*debugger'
	expect_eq "$(status_of "$REPLY" .state)" off
	finish
	collected
}
check a_debugger_is_named_as_the_obstacle
