#!/usr/bin/env bash
# With no room, no permission or no collector, the program finishes and the loss is explained.
. "$(dirname "$0")/../lib.sh"

no_room='No space left|[^_]full'

# small_disk DIRECTORY SIZE
small_disk() {
	mkdir -p "$1"
	mount -t tmpfs -o "size=$2" none "$1"
}

# remount DIRECTORY OPTION: the present options name the owner by an id from outside the namespace.
remount() {
	mount --options-mode ignore -o "remount,$2" "$1"
}

fill() {
	! cat /dev/zero >"$1/filler" 2>/dev/null
}

collection_resumes_when_a_full_disk_has_room_again() {
	local messages=program.log

	build_scripted_tracee
	small_disk "$OUT" 16M
	use_collector "$1"
	XRAYD_OPTIONS=buffer=1M start "${tracer[@]}" ./scripted_tracee
	ask nest 5
	xrayctl flush
	fill "$OUT"
	ask alpha 1000000
	expect_status 1 xrayctl flush
	expect_match stderr "$no_room"
	rm "$OUT/filler"
	wait_for xrayctl flush
	ask beta 1000
	finish
	collected
	[[ $1 != xrayd ]] || messages=xrayd.log
	expect_match $messages "$no_room"
	expect "$(wc -l <$messages) < 10"
	expect_eq "$(calls nest) $(calls beta)" '5 1000'
	expect_emitted 2002010
	expect "$(info .lost_events) > 0"
}
for collector in private xrayd record; do
	MOUNTS=1 check collection_resumes_when_a_full_disk_has_room_again $collector
done

a_disk_that_fills_for_good_leaves_a_trace_that_admits_it() {
	build threads.c
	small_disk "$OUT" 1M
	XRAYD_OPTIONS=buffer=1M expect_status 0 traced ./threads
	expect_match stderr "$no_room"
	expect "$(calls work) > 0"
	remount "$OUT" size=16M
	start_xrayd
	collected
	expect_emitted 600000
}
MOUNTS=1 check a_disk_that_fills_for_good_leaves_a_trace_that_admits_it

a_full_segment_directory_is_named() {
	build threads.c
	small_disk "$XRAYD_DIR" 1M
	use_collector "$1"
	fill "$XRAYD_DIR"
	expect_status 0 "${tracer[@]}" ./threads
	expect_match stderr "$no_room"
	expect_match stderr "$XRAYD_DIR"
	rm "$XRAYD_DIR/filler"
	"${tracer[@]}" ./threads 1 10
	collected
	expect_calls work 10
}

a_small_segment_directory_gives_a_smaller_ring() {
	build threads.c
	small_disk "$XRAYD_DIR" "$2"
	use_collector "$1"
	expect_status 0 "${tracer[@]}" ./threads
	collected
	expect_emitted 600000
	note "$(info .lost_events) events were lost"
	if (($(info .lost_events) > 0)); then
		expect_match <(cat stderr ./*.log && xrayctl info "$OUT" 2>&1) "$no_room"
	fi
}

for collector in private xrayd; do
	MOUNTS=1 check a_full_segment_directory_is_named $collector
	MOUNTS=1 check a_small_segment_directory_gives_a_smaller_ring $collector 64K
	MOUNTS=1 check a_small_segment_directory_gives_a_smaller_ring $collector 1M
done

a_segment_directory_that_fills_later_harms_nothing() {
	build_scripted_tracee
	small_disk "$XRAYD_DIR" 8M
	start traced ./scripted_tracee
	ask alpha 1
	xrayctl flush
	fill "$XRAYD_DIR"
	ask alpha 300000
	ask park 10
	ask fork 10
	finish
	collected
	expect "$(info '.events + .lost_events') >= 600022"
	expect_match program.log "$no_room"
}
MOUNTS=1 check a_segment_directory_that_fills_later_harms_nothing

a_missing_segment_directory_is_named() {
	build threads.c
	XRAYD_DIR=$PWD/absent expect_status 0 traced ./threads
	expect_match stderr 'absent.*No such file'
}
check a_missing_segment_directory_is_named

an_unwritable_output_is_named() {
	build threads.c
	small_disk "$OUT" 16M
	remount "$OUT" ro
	expect_status 1 xrayd --out "$OUT" --daemon
	expect_match stderr 'xray.data.*Read-only'
	XRAYD_OPTIONS=buffer=1M expect_status 0 traced ./threads
	expect_match stderr 'xray.data.*Read-only'
	remount "$OUT" rw
	start_xrayd
	collected
	expect_emitted 600000
}
MOUNTS=1 check an_unwritable_output_is_named

an_output_that_is_removed_is_made_again() {
	build threads.c
	start_xrayd
	rm -r "$OUT"
	traced ./threads 1 10
	collected
	expect_calls work 10
}
check an_output_that_is_removed_is_made_again

a_stopped_collector_costs_only_events() {
	build_scripted_tracee
	use_collector "$1"
	XRAYD_OPTIONS="buffer=1M when_full=$2" start traced ./scripted_tracee
	ask nest 5
	xrayctl flush "$pid"
	signal_collectors STOP
	ask alpha 1000000
	signal_collectors CONT
	xrayctl flush "$pid"
	ask beta 1000
	finish
	collected
	expect_eq "$(calls nest) $(calls beta)" '5 1000'
	expect_emitted 2002010
	expect "$(info .lost_events) > 0"
	expect_match <(xrayctl report "$OUT" 2>&1) lost
}
check a_stopped_collector_costs_only_events xrayd overwrite
check a_stopped_collector_costs_only_events xrayd wait
check a_stopped_collector_costs_only_events private wait

a_stopped_collector_does_not_hold_up_the_exit() {
	build_scripted_tracee
	start traced ./scripted_tracee
	ask alpha 10
	xrayctl flush "$pid"
	signal_collectors STOP
	ask alpha 10
	finish
	expect_match program.log collector
	signal_collectors CONT
	collected
	expect_calls alpha 20
}
check a_stopped_collector_does_not_hold_up_the_exit
