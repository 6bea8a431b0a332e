#!/usr/bin/env bash
# SQLite, from start to exit, in every mode and under the peers.
. "$(dirname "$0")/../lib.sh"

workloads sqlite
section 'SQLite running bench/sqlite.sql: elapsed time'
sqlite-plain :memory: <"$BENCH_DIR/sqlite.sql" >expected

# measure LABEL BASELINE COMMAND...: the time is kept as ${times[LABEL]}, for later rows.
declare -A times
measure() {
	discard_traces
	times[$1]=$(seconds "${@:3}" :memory: <"$BENCH_DIR/sqlite.sql")
	cmp stdout expected
	sample "$1" "${times[$1]}" s "${times[${2:-$1}]}" "$2"
}

for _ in $(rounds); do
	measure plain '' sqlite-plain
	measure dormant plain sqlite-xray

	start_xrayd
	XRAYD_OPTIONS=start=off measure 'start=off' dormant traced sqlite-xray
	XRAYD_OPTIONS=mode=flight measure flight plain traced sqlite-xray
	collected
	events=$(info '.events + .lost_events')

	measure 'stream, under record' plain xrayctl record -- sqlite-xray
	expect_eq "$(info '"\(.events) \(.lost_events)"')" "$events 0"
	executions=$(calls sqlite3VdbeExec)
	sample '  its events' "$events / 1e6" M
	sample '  xrayctl report on them' "$events / $(seconds xrayctl report "$OUT") / 1e6" 'M events/s'

	start_xrayd --compress
	XRAYD_OPTIONS=when_full=wait measure 'stream, compressed' plain traced sqlite-xray
	draining=$(seconds wait_for no_segments)
	collected
	expect_eq "$(info '"\(.events) \(.lost_events)"')" "$events 0"
	sample '  size' "$(trace_files | xargs cat | wc -c) / $events" 'bytes/event'
	sample '  sustained' "$events / (${times[stream, compressed]} + $draining) / 1e6" 'M events/s'

	for name in "${PEERS[@]}"; do
		FDR_MIB=$((events / 120000)) measure "${PEER_NAMES[$name]}" plain peer "$name" sqlite-xray
		expect_peer_recorded "$name" "$events"
	done

	start_xrayd
	XRAYD_OPTIONS=budget=5% measure 'budget=5%' dormant traced sqlite-xray
	wait_for no_segments
	expect_eq "$(calls sqlite3VdbeExec)" "$executions"
	measure 'dormant, threshold 1' plain sqlite-xray1
	XRAYD_OPTIONS=budget=5% measure 'budget=5%, threshold 1' 'dormant, threshold 1' traced sqlite-xray1
	collected
	expect_eq "$(calls sqlite3VdbeExec)" "$executions"
done
