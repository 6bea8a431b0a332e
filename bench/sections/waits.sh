#!/usr/bin/env bash
# What waits=on adds to plain tracing.
. "$(dirname "$0")/../lib.sh"

workloads redis
requests=30000
section "waits=on: CPU time of an uncontended lock and unlock, and of a Redis SET from 20 clients"
build "$BENCH_DIR/locks.c"

# measure_lock KIND LOOPS on|off: sets $pair_ns and $extra_ns.
measure_lock() {
	discard_traces
	XRAYD_OPTIONS=waits=$3 traced ./locks "$1" "$2" >stdout
	read -r pair_ns extra_ns <stdout
	collected >/dev/null
	expect_calls usleep "$([[ $3 == on ]] && echo 1 || echo 0)" pthread_mutex_lock 0
}

redis_cpu_ns() {
	awk '{ sum += $1 } END { printf "%.0f", sum }' "/proc/$(<redis.pid)"/task/*/schedstat
}

# Sets $request_ns.
measure_redis() {
	local before

	discard_traces
	start_xrayd
	XRAYD_OPTIONS=waits=$1 start_redis traced redis-xray
	before=$(redis_cpu_ns)
	redis-benchmark "${redis[@]}" -t set -n $requests -c 20 -r 100000 -q >/dev/null
	request_ns=$(calc "($(redis_cpu_ns) - $before) / $requests")
	stop_redis
	collected
	[[ $1 == off ]] || expect "$(calls read) >= $requests && $(info .lost_events) == 0"
}

for _ in $(rounds); do
	for row in 'mutex 0' 'read 0' 'write 0' 'mutex 30' 'read 30' 'write 30'; do
		read -r kind loops <<<"$row"
		measure_lock "$kind" "$loops" off
		plain=$extra_ns
		sample "$kind lock, $loops loops, waits=off" "$pair_ns + $extra_ns" ns
		measure_lock "$kind" "$loops" on
		sample "$kind lock, $loops loops, added by waits=on" "$extra_ns - ($plain)" ns
	done
	measure_redis off
	plain=$request_ns
	sample 'Redis, waits=off' "$plain" ns
	measure_redis on
	sample 'Redis, waits=on' "$request_ns" ns "$plain" off
done
