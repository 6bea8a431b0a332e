#!/usr/bin/env bash
# Unusual programs and unusual folders, each of which could go wrong without a word.
. "$(dirname "$0")/../lib.sh"

a_pending_cancel_does_not_unwind_out_of_dlopen() {
	build_plugin plugin
	compile cc -O2 -pthread -D_GNU_SOURCE -w -o host "$SOURCE_DIR/tests/programs/unusual.c"
	traced ./host cancelled ./libplugin.so
	expect_calls plugin_loads 1
}
TIMEOUT=30 check a_pending_cancel_does_not_unwind_out_of_dlopen

a_bad_signal_stack_and_an_uncreated_key_act_as_without_us() {
	build unusual.c
	./unusual careless
	traced ./unusual careless
	expect_calls work 1
}
check a_bad_signal_stack_and_an_uncreated_key_act_as_without_us

options_that_are_too_long_leave_the_program_dormant() {
	build_scripted_tracee
	XRAYD_OPTIONS="start=off $(printf 'skip=f%d ' {1..400})" start traced ./scripted_tracee
	ask alpha 1
	expect_eq "$(status_of "$pid" .patched)" 0
	expect_match program.log 'over 2047 bytes'
	finish
	collected
}
check options_that_are_too_long_leave_the_program_dormant

a_subreapers_collector_ends_with_it() {
	build unusual.c
	echo | ./unusual subreaper traced ./unusual plain
	expect_calls work 1
}
check a_subreapers_collector_ends_with_it

# What the event path imports, it may call with the program's vector registers live.
the_library_never_asks_the_dynamic_linker_for_its_thread_state() {
	expect_no_match <(nm -D "$PRELOAD") __tls_get_addr
}
check the_library_never_asks_the_dynamic_linker_for_its_thread_state

a_library_overwritten_in_place_keeps_its_names() {
	build_scripted_tracee
	build_plugin first
	build_plugin other
	start_xrayd --mode flight
	start traced ./scripted_tracee
	ask borrow 3 first
	xrayctl on "$pid"
	cp libother.so libfirst.so
	finish
	collected
	expect_calls first 3 other 0
}
check a_library_overwritten_in_place_keeps_its_names

off_reaches_a_program_that_is() {
	build unusual.c
	start_xrayd
	start traced ./unusual "$1"
	ask
	xrayctl off "$pid"
	ask
	xrayctl on "$pid"
	ask
	finish
	collected
	expect_calls work 2
}
check off_reaches_a_program_that_is anonymous
check off_reaches_a_program_that_is leaderless

a_trigger_sees_blocks_that_are_drained_at_once() {
	build unusual.c
	xrayctl record --buffer 1M --trigger slow@1us -- ./unusual slow </dev/null
	expect_eq "$(info '.suppressed_triggers + (.triggers | length)')" 100
}
check a_trigger_sees_blocks_that_are_drained_at_once

threads_that_end_inside_a_held_call_are_written_and_forgotten() {
	build unusual.c
	start xrayctl record --buffer 256K --min-duration 1h -- ./unusual churn
	ask
	wait_for xrayctl info "$OUT"
	expect "$(calls end_inside) > 2000"
	finish
	expect_calls end_inside 3000
}
check threads_that_end_inside_a_held_call_are_written_and_forgotten

a_pipe_is_no_list_of_functions() {
	build_scripted_tracee
	mkfifo list
	XRAYD_OPTIONS=only=@list play 'alpha 1'
	expect_match stderr 'list is not a plain file'
}
check a_pipe_is_no_list_of_functions

holes_and_foreign_files_cost_no_trace() {
	build_scripted_tracee
	start_xrayd --max-total 1M
	play 'alpha 10'
	wait_for no_segments
	head -c 32 "$(trace_files)" >"$OUT/sparse.1.20250101T000000_000000Z.0.xray"
	truncate -s 5G "$OUT"/sparse.*
	head -c 2M /dev/zero >"$OUT/zeros.1.20250101T000000_000000Z.0.xray"
	stop_xrayd
	start_xrayd --max-total 1M
	stop_xrayd
	rm "$OUT"/{sparse,zeros}.*
	expect_calls alpha 10
}
check holes_and_foreign_files_cost_no_trace

open_parts_leave_room_for_a_finished_trace() {
	build_scripted_tracee
	mkfifo hold
	start_xrayd --max-total 4M
	for _ in {1..6}; do
		{
			echo alpha 50000
			cat hold
		} | traced ./scripted_tracee >>answers &
		holders+=($!)
	done
	exec {hold}>hold
	wait_for prints 6 grep -c . answers
	xrayctl flush
	play 'beta 10'
	xrayctl flush
	wait_for eval "((\$(cat '$OUT'/* | wc -c) <= 4 << 20))"
	expect_eq "$(calls beta)" 10
	exec {hold}>&-
	wait "${holders[@]}"
	collected
}
check open_parts_leave_room_for_a_finished_trace

record_says_why_it_waits_for_a_daemon() {
	build_scripted_tracee
	start xrayctl record -- ./scripted_tracee
	ask daemon
	wait_for grep -q 'a traced child runs on' program.log
	ask alpha 5
	finish
	expect_calls alpha 5
}
check record_says_why_it_waits_for_a_daemon

an_empty_list_of_functions_is_reported() {
	build_scripted_tracee
	: >list
	XRAYD_OPTIONS=only=@list play 'alpha 1'
	expect_match stderr 'lists no function'
}
check an_empty_list_of_functions_is_reported

on_waits_for_a_program_that_is_starting() {
	build_scripted_tracee
	start_xrayd
	XRAYD_OPTIONS=start=off start sh -c 'sleep 0.1; exec traced ./scripted_tracee'
	expect_status 0 xrayctl on "$pid"
	expect_match stdout 'tracing ([1-9][0-9]*) of \1 '
	ask alpha 5
	finish
	collected
	expect_calls alpha 5
}
check on_waits_for_a_program_that_is_starting
