#!/usr/bin/env bash
# With this setting, nobody may write to code through /proc/PID/mem.
KERNEL_ARGUMENTS=proc_mem.force_override=never
. "$(dirname "$0")/guest.sh"

# switching_names_the_cause_and_changes_nothing STATE COMMAND CALLS
switching_names_the_cause_and_changes_nothing() {
	build_scripted_tracee
	XRAYD_OPTIONS=start=$1 start traced ./scripted_tracee
	ask alpha 10
	expect_status 1 xrayctl "$2" "$pid"
	expect_match stderr 'proc_mem.force_override.*never.*start=on'
	expect_eq "$(status_of "$pid" .state)" "$1"
	ask alpha 10
	expect_eq "$(status_of "$pid" .events)" $((2 * $3))
	finish
	collected
	(($3 == 0)) || expect_calls alpha "$3"
}
check switching_names_the_cause_and_changes_nothing off on 0
check switching_names_the_cause_and_changes_nothing on off 20
