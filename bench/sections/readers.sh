#!/usr/bin/env bash
# xrayctl's readers beside llvm-xray, on real SQLite traces of 10 and 100 million events.
. "$(dirname "$0")/../lib.sh"

LLVM=$(command -v llvm-xray-22 || command -v llvm-xray)
workloads sqlite
section "Reading SQLite's trace from the page cache: elapsed time, beside ${LLVM##*/}"

# The small trace is the first part of the large one, which is the workload run three times.
start_xrayd --rotate-size 77M
for _ in 1 2 3; do
	XRAYD_OPTIONS=when_full=wait traced sqlite-xray :memory: <"$BENCH_DIR/sqlite.sql" >/dev/null
done
collected
sync "$OUT"/*
small=$(find "$OUT" -name '*.0000.xray' -print -quit)
small_events=$(TRACE=$small info .events)
large_events=$(info .events)
expect "$small_events > 9500000 && $large_events > 95000000"
sample 'events in the small trace' "$small_events / 1e6" M
sample 'events in the large trace' "$large_events / 1e6" M

# A fast answer counts only if it is the same answer: ids, counts, minima and maxima.
"$LLVM" account -f csv "$small" | cut -d , -f 1-3,7 >theirs
xrayctl account -f csv "$small" 2>/dev/null | cut -d , -f 1-3,7 | diff theirs -

# measure COMMAND...: sets $elapsed, $cpu and $mib. What it prints goes nowhere.
measure() {
	local started=$EPOCHREALTIME kib

	command time -f '%M %U+%S' -o usage "$@" >/dev/null 2>stderr || fail "$*: $(<stderr)"
	elapsed=$(calc "$EPOCHREALTIME - $started")
	read -r kib cpu <usage
	mib="$kib / 1024"
}

# compare OURS THEIRS: each is a command with its flags.
compare() {
	local ours theirs small_seconds small_cpu

	read -ra ours <<<"$1"
	read -ra theirs <<<"$2"
	measure xrayctl "${ours[@]}" "$small"
	small_seconds=$elapsed small_cpu=$cpu
	sample "$1" "$elapsed" s
	sample "  $1: memory" "$mib" MiB
	measure "$LLVM" "${theirs[@]}" "$small"
	sample "  $1: llvm-xray ${theirs[0]}" "$elapsed" s "$small_seconds" ours
	sample "  $1: its CPU time" "$cpu" s "$small_cpu" ours
	sample "  $1: its memory" "$mib" MiB
	measure xrayctl "${ours[@]}" "$OUT"
	sample "  $1: large" "$elapsed" s "$small_seconds" small
	sample "  $1: large, CPU time" "$cpu" s "$small_cpu" small
	sample "  $1: large, memory" "$mib" MiB
	sample "  $1: large, rate" "$large_events / $elapsed / 1e6" 'M events/s'
}

# llvm-xray takes over a minute a round.
for _ in $(rounds | head -n 3); do
	compare report account
	compare account account
	compare stack stack
	compare 'convert -f yaml' 'convert -f yaml'
	compare 'convert -f trace_event' 'convert -f trace_event'
done
