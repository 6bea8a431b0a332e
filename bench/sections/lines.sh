#!/usr/bin/env bash
# What reading source lines costs the collector: one build of SQLite, with and without its DWARF.
. "$(dirname "$0")/../lib.sh"

section "Source lines: the collector's CPU time for SQLite running bench/sqlite.sql"
workloads sqlite
cp "$CACHE/sqlite-debug" with-lines
strip --strip-debug -o without-lines with-lines

# collect PROGRAM: sets $used to the CPU time of xrayd and all that it forked. The program does
# not wait for xrayd, so a stall shows as lost events.
collect() {
	discard_traces
	start_xrayd
	traced "./$1" :memory: <"$BENCH_DIR/sqlite.sql" >/dev/null
	wait_for no_segments
	wait_for prints '' children "$xrayd_pid"
	used=$(collector_cpu_seconds)
	stop_xrayd
}

for _ in $(rounds); do
	collect without-lines
	without=$used
	sample 'without debug information' "$without" s
	sample '  lost' "$(info .lost_events)" events
	collect with-lines
	sample 'with lines' "$used" s "$without" without
	sample '  lost with lines' "$(info .lost_events)" events
	mv with-lines hidden
	expect_eq "$(report '[.functions[].source != null] | all')" true
	mv hidden with-lines
done
