#!/usr/bin/env bash
# Basic mode, a custom event and -finstrument-functions, each beside its peer.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/linked.sh
. "$SOURCE_DIR/tests/linked.sh"

section 'Other interfaces: CPU time of the calling thread for one record'
build "$BENCH_DIR/events.c" -o calls
build_hooked gcc "$BENCH_DIR/events.c" -Dxray_never_instrument=no_instrument_function -o hooks
build "$BENCH_DIR/custom_events.c" "$BENCH_DIR/stock_fdr.c" "${EVENT_FLAGS[@]}"
batches=15
calls=$((batches * 100000))

# cost COMMAND...
cost() {
	discard_traces
	expect_status 0 "$@"
	cut -d ' ' -f 1 stdout
}

# pair LABEL OURS PEER_NAME THEIRS
pair() {
	sample "$1, $3" "$4" ns
	sample "$1, xrayd" "$2" ns "$4" "$3"
}

for _ in $(rounds); do
	ours=$(XRAYD_OPTIONS=mode=basic cost traced ./calls 1 $batches nofloor)
	expect_emitted $((2 * calls))
	theirs=$(cost peer stock_basic ./calls 1 $batches nofloor)
	expect_peer_recorded stock_basic $((2 * calls))
	pair 'basic mode' "$ours" 'stock XRay' "$theirs"

	ours=$(cost traced ./custom_events $calls)
	expect "$(info .events) > 2 * $calls && $(info .lost_events) == 0"
	theirs=$(cost peer stock_fdr ./custom_events $calls)
	expect_peer_recorded stock_fdr $((2 * calls))
	pair 'custom event of 16 bytes' "$ours" 'stock XRay' "$theirs"
	# Stock FDR only fills a ring in memory, as flight mode does.
	ours=$(XRAYD_OPTIONS=mode=flight cost traced ./custom_events $calls)
	expect "$(info '.events + .lost_events') > 2 * $calls"
	sample 'custom event of 16 bytes, xrayd, flight' "$ours" ns "$theirs" 'stock XRay'

	ours=$(cost traced ./hooks 1 $batches nofloor)
	expect_calls leaf $calls
	theirs=$(cost uftrace record --no-libcall --no-event ./hooks 1 $batches nofloor)
	expect_peer_recorded uftrace $((2 * calls))
	pair 'gcc -finstrument-functions' "$ours" uftrace "$theirs"
done
