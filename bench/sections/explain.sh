#!/usr/bin/env bash
# How long the answers take: a Perfetto export, slowest on Redis, and what diff flags.
. "$(dirname "$0")/../lib.sh"

workloads sqlite redis
section 'Explaining a trace'

xrayctl record -o sqlite -- sqlite-xray :memory: <"$BENCH_DIR/sqlite.sql" >/dev/null 2>&1
events=$(TRACE=sqlite info .events)

start_redis xrayctl record -o redis -- redis-xray
seq -f 'SADD big member:%.0f' 50000 | redis-cli "${redis[@]}" >/dev/null
for half in before after; do
	[[ $half == before ]] || expect_eq "$(redis-cli "${redis[@]}" DEL big)" 1
	seq -f "SET key:$half:%.0f value" 10000 | redis-cli "${redis[@]}" >/dev/null
done
stop_redis

build "$BENCH_DIR/regression.c" -o base
build "$BENCH_DIR/regression.c" -o again
build "$BENCH_DIR/regression.c" -o slower -DWORK=120

# flagged METRIC FOLDER JQ_CONDITION: how many functions that meet the condition are worse or better.
flagged() {
	xrayctl diff --json --metric "$1" runs/base "$2" |
		jq "[.functions[] | select((.verdict == \"worse\" or .verdict == \"better\") and ($3))] | length"
}

for _ in $(rounds); do
	reading=$(seconds xrayctl report sqlite)
	exporting=$(seconds command time -f %M -o peak_kib xrayctl export -o sqlite.pftrace sqlite)
	sample 'Perfetto export of SQLite, per 10 M events' "$exporting * 1e7 / $events" s "$reading * 1e7 / $events" report
	sample '  memory' "$(<peak_kib) / 1024" MiB
	sample '  size' "$(stat -c %s sqlite.pftrace) / $events" bytes/event
	rm sqlite.pftrace

	sample 'slowest processCommand, on Redis' "$(seconds xrayctl slowest processCommand redis)" s
	expect_match stdout 'cause: (dictRelease|_dictClear|freeSetObject)'
	sample '  its events' "$(TRACE=redis info .events) / 1e6" M

	rm -rf runs
	for _ in 1 2 3 4 5; do
		for program in base again slower; do
			xrayctl record -o runs/$program -- ./$program 2>/dev/null
		done
	done
	for metric in self p50; do
		sample "diff by $metric, 5 runs: planted 20%, found" "$(flagged $metric runs/slower '.name == "parse" and .change > 0')" 'of 1'
		sample "  flagged by $metric between equal builds" "$(flagged $metric runs/again true)" functions
	done
done
