#!/usr/bin/env bash
# Redis on loopback, in every mode and under the peers.
. "$(dirname "$0")/../lib.sh"

workloads redis
requests=100000
section "Redis on loopback: $requests SETs from 20 clients"

# measure LABEL COMMAND...: the first row of a round is the baseline.
measure() {
	local rate p99

	discard_traces
	start_redis "${@:2}"
	IFS=, read -r _ rate _ _ _ _ p99 _ < <(
		redis-benchmark "${redis[@]}" -t set -n $requests -c 20 -r 100000 --csv | tail -n 1 | tr -d '"'
	)
	stop_redis
	: "${plain_rate:=$rate}" "${plain_p99:=$p99}"
	sample "$1" "$rate" requests/s "$plain_rate" plain
	sample "$1: p99" "$p99" ms "$plain_p99" plain
}

for _ in $(rounds); do
	plain_rate='' plain_p99=''
	measure plain redis-plain
	measure dormant redis-xray
	for options in budget=5% mode=flight mode=stream; do
		start_xrayd
		XRAYD_OPTIONS=$options measure "${options#mode=}" traced redis-xray
		collected
		expect "$(calls processCommand) > 0"
	done
	expect "$(calls processCommand) >= $requests && $(info .lost_events) == 0"
	for name in "${PEERS[@]}"; do
		measure "${PEER_NAMES[$name]}" peer "$name" redis-xray
		expect_peer_recorded "$name" $requests
	done
done
