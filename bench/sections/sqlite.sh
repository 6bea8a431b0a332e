#!/usr/bin/env bash
# SQLite, from start to exit, in every mode and under the peers.
# shellcheck source=bench/sqlite.sh
. "$(dirname "$0")/../sqlite.sh"

section 'SQLite running bench/sqlite.sql: elapsed time'
build "$BENCH_DIR/events.c"
for _ in $(rounds); do
	measure plain '' sqlite-plain
	measure dormant plain sqlite-xray

	start_xrayd
	XRAYD_OPTIONS=mode=flight measure flight plain traced sqlite-xray
	collected
	events=$(info '.events + .lost_events')

	measure 'stream, under record' plain xrayctl record -- sqlite-xray
	expect_eq "$(info '"\(.events) \(.lost_events)"')" "$events 0"
	sample '  limit: plain, and a bare call for each event' \
		"${times[plain]} + $events * $(./events 1 20 | cut -d ' ' -f 3) / 1e9" s "${times[plain]}" plain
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
done
