#!/usr/bin/env bash
# on, off and flush with several process ids, and with --children.
. "$(dirname "$0")/../lib.sh"

# start_server WORKERS [WORD...]: sets $pid and ${workers[@]}. The words go before the command.
start_server() {
	local i

	build prefork.c
	XRAYD_OPTIONS=${OPTIONS:-start=off} start "${@:2}" traced ./prefork
	workers=()
	for ((i = 0; i < $1; i++)); do
		add_worker fork
	done
}

add_worker() {
	ask "$1"
	workers+=("$REPLY")
}

stop_server() {
	finish
	collected
}

# The processes with a patched function, sorted.
switched_on() {
	xrayctl ps --json | query '[.processes[] | select(.patched > 0) | .pid] | sort | join(" ")'
}

sorted() {
	printf '%s\n' "$@" | sort -n | xargs
}

children_and_grandchildren_are_switched() {
	use_collector "$1"
	start_server 3
	add_worker nest
	ask work 1000
	expect_status 0 xrayctl on --children "$pid"
	expect_empty stderr
	expect_eq "$(grep -c 'tracing 2 of 2 functions' stdout)" 5
	ask work 10
	add_worker fork
	ask work 1
	expect_status 0 xrayctl off --children "$pid"
	expect_empty stderr
	ask work 1000
	stop_server
	expect_calls handle 45
}
check children_and_grandchildren_are_switched private
check children_and_grandchildren_are_switched xrayd

children_that_were_left_out_are_counted() {
	local command

	start_server 2
	add_worker nest
	ask exec
	wait_for grep -qx cat "/proc/$REPLY/comm"
	for command in off flush on; do
		expect_status 0 xrayctl $command "$pid"
		expect_eq "$(<stderr)" "xrayctl: process $pid has 3 traceable descendants, which were left out; add --children"
	done
	expect_eq "$(switched_on)" "$pid"
	expect_status 0 xrayctl on "$pid" "${workers[@]}"
	expect_empty stderr
	expect_status 0 xrayctl on --children "$pid"
	expect_empty stderr
	stop_server
}
check children_that_were_left_out_are_counted

one_bad_process_does_not_stop_the_others() {
	local gone

	start_server 3
	true &
	gone=$!
	wait "$gone"
	expect_status 2 xrayctl on "${workers[0]}" 12x
	expect_eq "$(switched_on)" ''
	expect_status 1 xrayctl on "${workers[0]}" "$gone" "${workers[2]}" "${workers[0]}"
	expect_match stderr "no process $gone"
	expect_eq "$(wc -l <stdout)" 2
	ask work 5
	stop_server
	expect_calls handle 10
}
check one_bad_process_does_not_stop_the_others

a_start_script_stands_for_its_server() {
	start_server 2 sh -c '"$@"; exit' sh
	expect_status 1 xrayctl off "$pid"
	expect_match stderr 'has 3 traceable descendants'
	expect_status 0 xrayctl on --children "$pid"
	expect_eq "$(<stderr)" "xrayctl: process $pid is not traced itself, only its descendants"
	ask work 5
	stop_server
	expect_calls handle 10
}
check a_start_script_stands_for_its_server

flush_writes_the_workers_events() {
	OPTIONS=mode=flight start_server 3
	ask work 7
	xrayctl flush "${workers[0]}" "${workers[1]}"
	expect_calls handle 14
	xrayctl flush --children "$pid"
	expect_calls handle 21
	stop_server
}
check flush_writes_the_workers_events

# It has recorded nothing, which is when a child usually gets its segment.
an_idle_worker_that_was_forked_while_tracing_is_switched_off() {
	start_server 0
	ask work 0
	xrayctl on --children "$pid" "$@"
	add_worker fork
	expect_status 0 xrayctl off --children "$pid"
	expect_empty stderr
	ask work 1000
	xrayctl on "${workers[@]}"
	ask work 3
	stop_server
	expect_calls handle 3
}
check an_idle_worker_that_was_forked_while_tracing_is_switched_off
check an_idle_worker_that_was_forked_while_tracing_is_switched_off --only handle

off_names_the_workers_that_it_cannot_reach() {
	OPTIONS=start=on start_server 0
	add_worker _Fork
	add_worker _Fork
	expect_status 0 xrayctl off --children "$pid"
	expect_match stderr "^xrayctl: process ${workers[0]} was not switched.*still on \(the same for process ${workers[1]}\)$"
	ask work 2
	stop_server
	expect_calls handle 4
}
check off_names_the_workers_that_it_cannot_reach

no_worker_is_missed_while_the_server_forks() {
	local client i

	start_server 1
	xrayctl on --children "$pid" >client.log 2>&1 &
	client=$!
	for i in {1..12}; do
		add_worker fork
	done
	wait "$client"
	wait_for prints "$(sorted "$pid" "${workers[@]}")" switched_on
	ask work 1
	stop_server
	expect_calls handle 13
}
check no_worker_is_missed_while_the_server_forks

the_time_limit_holds_for_a_worker_that_is_forked_meanwhile() {
	start_server 4
	xrayctl on --children --for 4s "$pid"
	add_worker fork
	ask work 10
	wait_for prints '' switched_on
	ask work 1000
	stop_server
	expect_calls handle 50
}
check the_time_limit_holds_for_a_worker_that_is_forked_meanwhile

# The kernel refuses the collector, as in start_shielded.
xrayctl_keeps_the_time_for_the_whole_tree() {
	local shield=(unshare -Ur setpriv --bounding-set -all --inh-caps -all) client

	"${shield[@]}" true || skip "this user may not make a namespace"
	start_server 0 "${shield[@]}"
	ask undumpable
	add_worker fork
	add_worker fork
	xrayctl on --children --for 100s "$pid" >client.log 2>&1 &
	client=$!
	wait_for grep -q staying client.log
	add_worker fork
	ask work 10
	kill "$client"
	wait "$client"
	expect_eq "$(grep -c staying client.log) $(switched_on)" '1 '
	ask work 1000
	stop_server
	expect_calls handle 30
}
check xrayctl_keeps_the_time_for_the_whole_tree

what_applies_to_every_worker_is_said_once() {
	start_server 8
	expect_status 0 xrayctl on --children --skip nothing "$pid"
	expect_eq "$(<stderr)" "xrayctl: skip 'nothing' matches no function that is loaded"
	ask work 1
	xrayctl off --children "$pid"
	xrayctl flush
	xrayctl report >notes
	expect_eq "$(grep -c 'still being written' notes)" 1
	expect_match notes '^note: prefork, processes ([0-9]+, ){4}[0-9]+ and 3 more: the trace is still being written'
	expect_eq "$(grep -c 'switched on' notes) $(grep -c 'switched off' notes)" '1 1'
	expect_eq "$(info '.patches | length')" 16
	stop_server
}
check what_applies_to_every_worker_is_said_once

# In a subreaper, the library's spawn helper stays as a child that runs the same executable. Below it
# is the collector, whose workers map the segments.
the_librarys_own_descendants_are_no_targets() {
	need perl
	# shellcheck disable=SC2016 # Perl's variables; the call is prctl(PR_SET_CHILD_SUBREAPER, 1)
	start_server 1 perl -e 'require "syscall.ph"; syscall(&SYS_prctl, 36, 1, 0, 0, 0); exec @ARGV'
	expect_eq "$(children "$pid" | wc -w)" 2
	xrayctl flush
	expect_status 0 xrayctl on --children "$pid"
	expect_empty stderr
	expect_eq "$(switched_on)" "$(sorted "$pid" "${workers[@]}")"
	stop_server
}
check the_librarys_own_descendants_are_no_targets
