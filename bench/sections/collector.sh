#!/usr/bin/env bash
# How many events one collector takes to a file.
. "$(dirname "$0")/../lib.sh"

section 'The collector: 60 million events from one thread to a file, none lost'
build "$BENCH_DIR/events.c"
events=60000000

for _ in $(rounds); do
	start_xrayd
	elapsed=$(XRAYD_OPTIONS=when_full=wait seconds traced ./events 1 $((events / 200000)) nofloor)
	wait_for no_segments
	wait_for prints '' children "$xrayd_pid"
	sample 'sustained' "$events / $elapsed / 1e6" 'M events/s'
	sample "for each second of the collector's CPU" "$events / $(collector_cpu_seconds) / 1e6" 'M events'
	stop_xrayd
	expect_calls leaf $((events / 2))
	discard_traces
done
