#!/usr/bin/env bash
# The cost of one event, beside the floor and the peers.
. "$(dirname "$0")/../lib.sh"

section 'One event: CPU time of the calling thread, beside two bare rdtsc a call'
"$CLANG" -O2 -c "$BENCH_DIR/stock_fdr.c"
build "$BENCH_DIR/events.c" stock_fdr.o
events_per_batch=200000

# measure LABEL COMMAND...: sets $cost, $floor and $bare_call.
measure() {
	discard_traces
	expect_status 0 "${@:2}"
	read -r cost floor bare_call <stdout
	sample 'the floor' "$floor" ns
	sample 'a bare call with rdtsc' "$bare_call" ns "$floor" floor
	sample "$1" "$cost" ns "$floor" floor
}

for _ in $(rounds); do
	measure 'dormant sleds' ./events 1 20
	for threads in 1 2; do
		XRAYD_OPTIONS=mode=flight measure "xrayd, flight, threads: $threads" traced ./events $threads 100
		expect_emitted $((threads * 100 * events_per_batch))
		measure "xrayd, stream, threads: $threads" traced ./events $threads 100
		expect_calls leaf $((threads * 100 * events_per_batch / 2))
		sample "  the same, threads: $threads" "$cost" ns "$bare_call" 'bare call'
	done
	usual=$(calc "$cost / $floor")
	GLIBC_TUNABLES=glibc.pthread.rseq=0 XRAYD_OPTIONS=rseq=own \
		measure 'xrayd, rseq=own, threads: 2' traced ./events 2 100
	expect_calls leaf $((100 * events_per_batch))
	sample '  the same' "$cost" ns "$usual * $floor" "glibc's rseq"
	GLIBC_TUNABLES=glibc.pthread.rseq=0 measure 'xrayd, no rseq' traced ./events 1 5
	expect_calls leaf $((5 * events_per_batch / 2))
	for name in "${PEERS[@]}"; do
		measure "${PEER_NAMES[$name]}" peer "$name" ./events 1 15
		expect_peer_recorded "$name" $((15 * events_per_batch))
	done
done
