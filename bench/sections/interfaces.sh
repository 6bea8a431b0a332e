#!/usr/bin/env bash
# Basic mode, a custom event and -finstrument-functions, each beside its peer.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/linked.sh
. "$SOURCE_DIR/tests/linked.sh"

section 'Other interfaces: CPU time of the calling thread for one record'
build "$BENCH_DIR/events.c" -o calls
build_hooked gcc "$BENCH_DIR/events.c" -Dxray_never_instrument=no_instrument_function -o hooks
# The leaf has an event and no other sled, so it emits one record where events.c reckons with two.
build "$BENCH_DIR/events.c" "$BENCH_DIR/stock_fdr.c" -DCUSTOM_EVENT "${EVENT_FLAGS[@]}" \
	-fxray-instrumentation-bundle=custom -o custom
batches=15
calls=$((batches * 100000))

# cost COMMAND...
cost() {
	discard_traces
	expect_status 0 "$@" 1 $batches nofloor
	cut -d ' ' -f 1 stdout
}

# pair LABEL OURS PEER_NAME THEIRS
pair() {
	sample "$1, $3" "$4" ns
	sample "$1, xrayd" "$2" ns "$4" "$3"
}

for _ in $(rounds); do
	ours=$(XRAYD_OPTIONS=mode=basic cost traced ./calls)
	expect_emitted $((2 * calls))
	theirs=$(cost peer stock_basic ./calls)
	expect_peer_recorded stock_basic $((2 * calls))
	pair 'basic mode' "$ours" 'stock XRay' "$theirs"

	ours=$(cost traced ./custom)
	expect_eq "$(info .events)" $calls
	theirs=$(FDR_MIB=64 cost peer stock_fdr ./custom)
	expect_peer_recorded stock_fdr $((4 * calls))
	pair 'custom event of 16 bytes' "2 * $ours" 'stock XRay' "2 * $theirs"

	ours=$(cost traced ./hooks)
	expect_calls leaf $calls
	theirs=$(cost uftrace record --no-libcall --no-event ./hooks)
	expect_peer_recorded uftrace $((2 * calls))
	pair 'gcc -finstrument-functions' "$ours" uftrace "$theirs"
done
