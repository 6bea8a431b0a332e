#!/usr/bin/env bash
# What `args` costs, beside a plain traced call and uftrace. It also checks the values on SQLite.
. "$(dirname "$0")/../lib.sh"

section 'Arguments and results: CPU time of the calling thread for one call'
build "$BENCH_DIR/values.c" -g
calls_per_batch=100000

# measure LABEL BASELINE_NS BASELINE_NAME COMMAND...: sets $cost.
measure() {
	discard_traces
	expect_status 0 "${@:4}"
	cost=$(<stdout)
	sample "$1" "$cost" ns "$2" "$3"
}

# expect_slowest FUNCTION JQ_FILTER VALUE
expect_slowest() {
	expect_eq "$(xrayctl calls --json -n 1 --sort duration "$1" "$OUT" | query ".calls[0] | $2")" "$3"
}

for _ in $(rounds); do
	measure 'a plain traced call' 1 '' traced ./values add 20
	plain=$cost
	expect_calls add $((20 * calls_per_batch))
	XRAYD_OPTIONS=args=measure measure 'the same, with args on another function' "$plain" plain traced ./values add 20
	expect_calls add $((20 * calls_per_batch))

	measure 'uftrace: two integers and a result' "$plain" plain \
		uftrace record --no-libcall --no-event -P . -A add@arg1,arg2 -R add@retval ./values add 5
	expect_match <(uftrace replay | sed -n 1,5p) 'add\(1, 2\) = 3'
	peer=$cost
	XRAYD_OPTIONS=args=add measure 'xrayd: two integers and a result' "$plain" plain traced ./values add 20
	sample '  the same' "$cost" ns "$peer" uftrace
	expect_calls add $((20 * calls_per_batch))
	expect_slowest add '.result - .args.a' 2

	measure 'uftrace: a string and a result' "$plain" plain \
		uftrace record --no-libcall --no-event -P . -A measure@arg1/s -R measure@retval ./values measure 3
	peer=$cost
	for policy in auto always; do
		XRAYD_OPTIONS="args=measure follow_pointers=$policy" \
			measure "xrayd: a string and a result, $policy" "$peer" uftrace traced ./values measure 3
		expect_slowest measure .args.text 'SELECT name FROM users'
	done
done

workloads sqlite
discard_traces
statement='SELECT count(*) FROM pragma_function_list'
xrayctl record --only sqlite3_prepare_v2 --args sqlite3_prepare_v2 -- sqlite-xray1 :memory: "$statement" >/dev/null 2>&1
expect_match <(xrayctl slowest sqlite3_prepare_v2 "$OUT") 'zSql="SELECT count\(\*\) FROM pragma_function_list"'
