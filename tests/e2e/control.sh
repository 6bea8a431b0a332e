#!/usr/bin/env bash
# Switching tracing in a live process, and looking at it.
. "$(dirname "$0")/../lib.sh"

start_dormant() {
	build_scripted_tracee
	XRAYD_OPTIONS=start=off start traced ./scripted_tracee
	ask pid
}

only_calls_between_on_and_off_are_recorded() {
	use_collector "$1"
	start_dormant
	ask alpha 1000
	expect_eq "$(status_of "$pid" .patched)" 0
	xrayctl on "$pid"
	expect_eq "$(status_of "$pid" '.patched == .functions and .patched > 0')" true
	ask alpha 200
	ask park 30
	xrayctl off "$pid"
	expect_eq "$(status_of "$pid" .patched)" 0
	ask alpha 1000
	xrayctl on "$pid"
	ask alpha 4
	finish
	collected
	expect_calls alpha 204 beta 30
	expect_match <(xrayctl info "$OUT") '\boff\b'
}
check only_calls_between_on_and_off_are_recorded private
check only_calls_between_on_and_off_are_recorded xrayd

copied_text_kib() {
	awk '/^[0-9a-f]+-/ { text = $2 ~ /x/ && $6 ~ /scripted_tracee$/ } text && $1 == "Anonymous:" { print $2 }' \
		"/proc/$pid/smaps"
}

a_dormant_program_has_no_dirty_text_and_no_file() {
	start_dormant
	ask alpha 1000
	expect_eq "$(copied_text_kib)" 0
	xrayctl on "$pid"
	expect "$(copied_text_kib) > 0"
	finish
	collected
	[[ ! -d $OUT ]] || expect_empty <(trace_files)
}
check a_dormant_program_has_no_dirty_text_and_no_file

switch_often() {
	for _ in {1..40}; do
		xrayctl "$1" "$pid"
	done >"$1.log"
}

two_clients_patch_one_at_a_time() {
	local other

	seq -f 'void function_%.0f(void) {}' 995 >many.c
	start_shielded many.c
	switch_often on &
	other=$!
	switch_often off
	wait "$other"
	expect_eq "$(sort -u on.log)" "process $pid: tracing 1000 of 1000 functions"
	expect_eq "$(sort -u off.log)" "process $pid: tracing 0 of 1000 functions"
	finish
	collected
}
check two_clients_patch_one_at_a_time

a_request_whose_client_has_gone_is_dropped() {
	local client

	build_scripted_tracee
	XRAYD_OPTIONS='start=off buffer=1M' start traced ./scripted_tracee
	ask pid
	xrayctl flush "$pid"
	signal_collectors STOP
	xrayctl on "$pid" --skip left_behind &
	client=$!
	wait_for grep -q left_behind "$XRAYD_DIR"/*.seg
	kill "$client"
	wait "$client" || true
	signal_collectors CONT
	xrayctl flush "$pid"
	expect_eq "$(status_of "$pid" .patched)" 0
	xrayctl on "$pid"
	ask alpha 10
	finish
	expect_calls alpha 10
}
check a_request_whose_client_has_gone_is_dropped

context_switches() {
	grep -h ctxt_switches "/proc/$pid/task/"*/status
}

switching_does_not_wake_a_sleeping_program() {
	local before

	start_xrayd
	start_dormant
	wait_for grep -q '^State:.S' "/proc/$pid/status"
	before=$(context_switches)
	expect_match <(xrayctl on "$pid") 'tracing [1-9]'
	xrayctl flush "$pid"
	expect_match <(xrayctl off "$pid") 'tracing 0'
	expect_eq "$(context_switches)" "$before"
	finish
	collected
}
check switching_does_not_wake_a_sleeping_program

a_dormant_child_can_be_switched_on_alone() {
	local child

	start_xrayd
	start_dormant
	ask daemon
	ask pid
	child=$REPLY
	xrayctl on "$child"
	ask alpha 10
	finish
	collected
	expect_calls alpha 10
}
check a_dormant_child_can_be_switched_on_alone

# run_with_choice startup|on OPTION VALUE: starts the scripted_tracee with that choice, and calls a bit of everything.
run_with_choice() {
	build_plugin alpine
	build_plugin birch
	if [[ $1 == startup ]]; then
		build_scripted_tracee
		XRAYD_OPTIONS="$2=$3" start traced ./scripted_tracee
	else
		start_dormant
		xrayctl on "$pid" "--$2" "$3"
	fi
	for command in 'alpha 1' 'beta 2' 'borrow 3 alpine' 'load 4 birch' 'fork 5'; do
		ask "$command"
	done
	finish
}

only_holds_for_later_libraries_and_children() {
	run_with_choice "$1" only 'al*'
	expect_calls alpha 1 beta 0 alpine 3 birch 0 plugin_loads 0
}

skip_holds_for_later_libraries_and_children() {
	run_with_choice "$1" skip 'al*'
	expect_calls alpha 0 beta 7 alpine 0 birch 4 plugin_loads 2
}

globs_come_from_a_file() {
	printf '\xef\xbb\xbfalph?\r\n\r\nbir[a-z]h' >globs
	run_with_choice "$1" only @globs
	expect_calls alpha 1 beta 0 alpine 0 birch 4
}

for moment in startup on; do
	check only_holds_for_later_libraries_and_children $moment
	check skip_holds_for_later_libraries_and_children $moment
	check globs_come_from_a_file $moment
done

a_child_keeps_its_functions_when_the_file_of_globs_has_gone() {
	echo alpha >globs
	start_dormant
	xrayctl on "$pid" --only @globs
	rm globs
	ask daemon
	ask alpha 1
	ask pid
	xrayctl flush "$REPLY"
	ask alpha 10
	finish
	collected
	expect_calls alpha 11
	expect_match <(xrayctl info "$OUT" 2>&1) 'may be missing.*globs'
}
check a_child_keeps_its_functions_when_the_file_of_globs_has_gone

globs_match_demangled_names_without_parameters() {
	build names.cpp
	xrayctl record --only 'shop::Cart::add' --only 'shop::tw*' --skip '*twice*' -- ./names
	expect_calls 'shop::Cart::add(int)' 1 'shop::Cart::add(char const*)' 1
	expect_eq "$(info .events)" 4
}
check globs_match_demangled_names_without_parameters

a_glob_that_matches_nothing_gets_suggestions() {
	start_dormant
	xrayctl on "$pid" --only alhpa 2>stderr # not a failure: a later library may match
	expect_match stderr 'alhpa.*alpha'
	finish
	XRAYD_OPTIONS=only=alhpa play 'alpha 1'
	expect_match stderr 'alhpa.*alpha'
}
check a_glob_that_matches_nothing_gets_suggestions

on_for_a_time_switches_off_by_itself() {
	start_dormant
	xrayctl on "$pid" --for 2s &
	wait_for prints true status_of "$pid" '.patched > 0'
	ask alpha 10
	wait $!
	wait_for prints 0 status_of "$pid" .patched
	ask alpha 10
	finish
	expect_calls alpha 10
}
check on_for_a_time_switches_off_by_itself

# Expects that many functions to be patched in the end. The command comes in between.
interrupting_a_client_that_keeps_the_time_ends_only_its_own_request() {
	local client

	start_shielded
	xrayctl on "$pid" --for 100s 2>client.log &
	client=$!
	wait_for grep -q staying client.log
	xrayctl "$2" "$pid"
	kill "$client"
	wait "$client"
	expect_eq "$(status_of "$pid" .patched)" "$1"
	finish
	collected
}
check interrupting_a_client_that_keeps_the_time_ends_only_its_own_request 0 flush
check interrupting_a_client_that_keeps_the_time_ends_only_its_own_request 5 on

stacks_shows_the_calls_that_were_already_open() {
	use_collector "$1"
	build_scripted_tracee "${@:2}"
	XRAYD_OPTIONS=start=off start traced ./scripted_tracee
	ask inside
	xrayctl on "$pid" --stacks
	ask nap 20
	ask leave
	finish
	collected
	expect_calls nap 1 inside 0
	expect_eq "$(info .events)" 3
	xrayctl tree "$OUT" >stdout
	expect_match <(grep -A1 inside stdout) nap
	expect_match <(xrayctl on --help) 'stop|pause'
}
check stacks_shows_the_calls_that_were_already_open private
check stacks_shows_the_calls_that_were_already_open xrayd
check stacks_shows_the_calls_that_were_already_open private -Wl,-z,lazy,-z,noseparate-code

stacks_does_not_hang_a_program_that_execs() {
	build exec_when_seized.c
	start_xrayd
	XRAYD_OPTIONS=start=off start traced ./exec_when_seized
	ask ready
	xrayctl on "$pid" --stacks >output 2>&1 || true # the exec may come before the switch
	expect_match output 'process'
	expect_no_match output 'does not answer'
	touch switched
	finish
	collected
}
check stacks_does_not_hang_a_program_that_execs

stacks_says_that_a_thread_did_not_stop() {
	build unstoppable.c
	XRAYD_OPTIONS=start=off start traced ./unstoppable
	ask anything
	expect_status 0 xrayctl on "$pid" --stacks
	expect_match stderr '1 of 1 threads'
	finish
	collected
}
check stacks_says_that_a_thread_did_not_stop

flush_returns_when_the_calls_are_on_disk() {
	local round

	build_scripted_tracee
	use_collector "$1"
	XRAYD_OPTIONS=mode=$2 start "${tracer[@]}" ./scripted_tracee
	ask park 7
	for round in 1 2 3; do
		ask alpha 3000
		xrayctl flush
		expect_calls alpha $((round * 3000)) beta 7
	done
	finish
	collected
}
check flush_returns_when_the_calls_are_on_disk private stream
check flush_returns_when_the_calls_are_on_disk record flight
check flush_returns_when_the_calls_are_on_disk xrayd flight

flush_fails_if_a_segment_cannot_be_read() {
	build_scripted_tracee
	XRAYD_OPTIONS=collector=none start traced ./scripted_tracee
	ask alpha 1
	truncate -s 100 "$XRAYD_DIR"/*.seg
	expect_status 1 xrayctl flush
	expect_match stderr "process $pid: "
	finish
	rm "$XRAYD_DIR"/*.seg
}
check flush_fails_if_a_segment_cannot_be_read

# The next worker can note the last switch, but not the one before it.
the_trace_says_that_a_killed_worker_had_not_written_a_switch() {
	start_xrayd --mode flight
	start_dormant
	xrayctl on "$pid" --only beta
	xrayctl on "$pid"
	ask alpha 10
	[[ $1 == unwritten ]] || xrayctl flush "$pid"
	kill -KILL "$(children "$xrayd_pid")"
	ask alpha 1
	finish
	collected
	expect_calls alpha 11
	expect_status 0 xrayctl info "$OUT"
	if [[ $1 == unwritten ]]; then
		expect_match <(cat stdout stderr) 'switched, so calls may be missing'
	else
		expect_no_match <(cat stdout stderr) 'may be missing'
	fi
}
check the_trace_says_that_a_killed_worker_had_not_written_a_switch unwritten
check the_trace_says_that_a_killed_worker_had_not_written_a_switch written

the_trace_counts_warnings_that_the_collector_missed() {
	build_scripted_tracee
	build_plugin alpine
	build_plugin birch
	XRAYD_OPTIONS=skip=beta start traced ./scripted_tracee
	ask alpha 1
	signal_collectors STOP
	ask load 1 alpine
	ask load 1 birch
	signal_collectors CONT
	finish
	collected
	expect_match <(xrayctl info "$OUT" 2>&1) 'libbirch.*\(1 more may be only on'
}
check the_trace_counts_warnings_that_the_collector_missed

flush_syncs_the_earlier_parts_too() {
	need strace
	build_scripted_tracee
	start_xrayd --rotate-size 1M
	start traced ./scripted_tracee
	ask alpha 200000
	strace -y -e trace=fdatasync -o syncs xrayctl flush "$pid"
	expect "$(trace_files | wc -l) > 1"
	expect_eq "$(grep -c '\.xray>' syncs)" "$(trace_files | wc -l)"
	finish
	collected
}
check flush_syncs_the_earlier_parts_too

ps_shows_live_processes_and_dead_segments() {
	local dead

	build_scripted_tracee
	export XRAYD_OPTIONS='collector=none mode=flight buffer=1M'
	play pid 'alpha 10'
	dead=$(head -n 1 stdout)
	start traced ./scripted_tracee
	ask alpha 500000
	expect_eq "$(status_of "$pid" '[.program, .mode, .functions, .events + .lost_events] | join(" ")')" \
		'scripted_tracee flight 5 1000000'
	expect "$(status_of "$pid" .lost_events) > 0"
	expect_status 0 xrayctl ps
	expect_match stdout "\b$dead\b.*(dead|ended|exited)"
	expect_status 1 xrayctl flush "$pid"
	expect_match stderr xrayd
	finish
	start_xrayd
	collected
	expect_eq "$(xrayctl ps --json | jq -c .processes)" '[]'
}
check ps_shows_live_processes_and_dead_segments

top_shows_the_busiest_functions_and_takes_no_events() {
	local top

	build_scripted_tracee
	start traced ./scripted_tracee
	ask pid
	xrayctl top "$pid" >top.log &
	top=$!
	until grep -q alpha top.log; do
		ask alpha 3000
		ask nap 20
		echo >>rounds
	done
	finish
	wait "$top"
	expect_calls alpha $((3000 * $(wc -l <rounds)))
}
check top_shows_the_busiest_functions_and_takes_no_events

a_wrong_pid_gets_the_cause_and_the_next_step() {
	expect_status 1 xrayctl "$1" 4194303
	expect_match stderr '4194303'
	expect_match stderr '[Nn]o (such )?process'
	build_scripted_tracee
	start ./scripted_tracee
	ask pid
	if [[ $1 != on ]]; then
		expect_status 1 xrayctl "$1" "$pid"
		expect_match stderr "xrayctl on $pid"
	fi
	finish
	start traced cat
	ask anything
	expect_status 1 xrayctl "$1" "$pid"
	expect_match stderr -fxray-instrument
	finish
}
for command in on off flush top; do
	check a_wrong_pid_gets_the_cause_and_the_next_step $command
done
