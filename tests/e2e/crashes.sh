#!/usr/bin/env bash
# The trace survives whatever ends the program.
. "$(dirname "$0")/../lib.sh"

ulimit -c 0

no_event_is_lost_to() {
	local ending=$1 program status

	build_scripted_tracee
	use_collector "$2"
	# A session of its own stands for a terminal's foreground group.
	XRAYD_OPTIONS=mode=$3 start setsid "${tracer[@]}" ./scripted_tracee
	ask pid
	program=$REPLY
	ask park 7
	ask alpha 12345
	ask inside
	case $ending in
	SIGKILL) kill -KILL "$program" && status=137 ;;
	Ctrl-C) kill -INT -- "-$pid" && status=130 ;;
	segv) tell segv && status=139 ;;
	abort) tell abort && status=134 ;;
	_exit) tell _exit 5 && status=5 ;;
	esac
	finish "$status"
	[[ $2 != xrayd ]] || collected
	expect_calls alpha 12345 beta 7 inside 1
	expect_eq "$(info .events)" $((2 * 12345 + 2 * 7 + 1))
}
for ending in SIGKILL segv abort _exit Ctrl-C; do
	for collector in private xrayd record; do
		check no_event_is_lost_to $ending $collector stream
	done
	check no_event_is_lost_to $ending private flight
done

a_later_collector_finishes_a_dead_ones_work() {
	build_scripted_tracee
	start traced ./scripted_tracee
	ask alpha 50000
	xrayctl flush "$pid"
	signal_collectors KILL
	ask alpha 50000
	finish
	play 'beta 1'
	collected
	expect_calls alpha 100000 beta 1
}
check a_later_collector_finishes_a_dead_ones_work

xrayd_replaces_a_worker_that_dies() {
	build_scripted_tracee
	start_xrayd
	start traced ./scripted_tracee
	ask alpha 50000
	xrayctl flush "$pid"
	kill -KILL "$(children "$xrayd_pid")"
	ask alpha 50000
	finish
	collected
	expect_calls alpha 100000
}
check xrayd_replaces_a_worker_that_dies
