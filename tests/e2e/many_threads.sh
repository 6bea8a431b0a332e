#!/usr/bin/env bash
# The default buffer grows with the threads. Where it cannot, the loss is counted and explained.
. "$(dirname "$0")/../lib.sh"

THREADS=5000 CALLS=20
EVENTS=$((THREADS * CALLS * 2))

build_many_threads() {
	local limit

	limit=$(ulimit -u)
	[[ $limit == unlimited ]] || ((limit > 2 * THREADS)) || skip "this user may not have $THREADS threads"
	build many_threads.c
}

# expect_explained MESSAGES REGEX: both the trace and the file MESSAGES give this cause of the loss.
expect_explained() {
	expect "$(info .lost_events) > 0"
	expect_match <(info '.warnings[]') "$2"
	expect_match "$1" "events were lost: .*$2"
}

five_thousand_threads_lose_nothing() {
	build_many_threads
	use_collector "$1"
	XRAYD_OPTIONS=$2 "${tracer[@]}" ./many_threads $THREADS $CALLS
	collected
	expect_calls work $((THREADS * CALLS))
	expect_eq "$(info '.warnings | length')" 0
}
check five_thousand_threads_lose_nothing xrayd mode=stream
check five_thousand_threads_lose_nothing private mode=flight

an_explicit_buffer_is_a_cap() {
	build_many_threads
	XRAYD_OPTIONS=buffer=50M expect_status 0 traced ./many_threads $THREADS $CALLS
	collected
	expect_emitted $EVENTS
	expect_explained stderr 'more threads than the buffer has blocks.*32K a thread'
	expect "$(info .events) <= (50 << 20) / 16384 * CALLS * 2"
}
check an_explicit_buffer_is_a_cap

a_full_segment_directory_stops_the_growth() {
	build_many_threads
	mount -t tmpfs -o size=64M none "$XRAYD_DIR"
	start_xrayd
	traced ./many_threads $THREADS $CALLS
	collected
	expect_emitted $EVENTS
	expect "$(info .events) > (50 << 20) / 16384 * CALLS * 2"
	expect_explained xrayd.log 'No space left.*enlarge'
	expect_no_match xrayd.log 'more threads'
}
MOUNTS=1 check a_full_segment_directory_stops_the_growth

a_collector_that_falls_behind_is_named() {
	build_scripted_tracee
	start_xrayd
	XRAYD_OPTIONS="buffer=1M when_full=$1" start traced ./scripted_tracee
	ask alpha 1
	xrayctl flush "$pid"
	signal_collectors STOP
	ask alpha 100000
	signal_collectors CONT
	finish
	collected
	expect_explained xrayd.log "$2"
}
check a_collector_that_falls_behind_is_named overwrite 'outran.*when_full=wait'
check a_collector_that_falls_behind_is_named wait 'freed no block.*stopped'

few_threads_keep_to_the_default_size() {
	build_scripted_tracee
	XRAYD_OPTIONS=mode=flight start traced ./scripted_tracee
	ask alpha 3000000
	expect "$(status_of "$pid" .lost_events) > 0"
	expect "$(stat -c '%b * %B' "$XRAYD_DIR"/*.seg) <= 50 << 20"
	finish
	collected
	expect_eq "$(info '.warnings | length')" 0
	expect_match <(xrayctl report "$OUT") 'flight mode keeps only the newest.*raise buffer='
}
check few_threads_keep_to_the_default_size

# The file is 1G long, and the threads use 80M of it. The programs have no limit. The first has
# ended before any collector starts.
readers_of_a_segment_need_little_address_space() {
	local limit=(prlimit --as=$((96 << 20)):)

	need_unsanitized
	build_many_threads
	build_scripted_tracee
	XRAYD_OPTIONS=collector=none traced ./many_threads $THREADS 200
	"${limit[@]}" xrayctl record -- prlimit --as=unlimited: ./many_threads 2 200
	expect_calls work $(((THREADS + 2) * 200))
	rm -r "$OUT"

	start_xrayd
	"${limit[@]}" --pid "$xrayd_pid"
	traced ./many_threads $THREADS 200
	XRAYD_OPTIONS=start=off start traced ./scripted_tracee
	ask alpha 1
	"${limit[@]}" xrayctl on "$pid"
	ask alpha 7
	expect_match <("${limit[@]}" xrayctl ps) scripted_tracee
	finish
	collected
	expect_calls work $((THREADS * 200)) alpha 7
}
check readers_of_a_segment_need_little_address_space
