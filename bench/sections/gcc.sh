#!/usr/bin/env bash
# Sleds from GCC: an event beside clang's, and dormant SQLite beside a plain build.
#
# The differences in SQLite are a few percent. Moving its code by 16 bytes can change its time by as
# much, so each figure is the mean of four placements. The builds run at once on one core, so that
# whatever else the machine does slows them alike.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../../tests/gcc.sh"

KINDS=(plain all 200 chosen)
declare -A KIND_NAMES=([plain]='SQLite, plain' [all]='  dormant, in every function'
	[200]='  dormant, threshold 200' [chosen]='  and without the hottest')

use_gcc_sleds
workloads sqlite-gcc
build "$BENCH_DIR/events.c" -o events-clang
build_gcc "$BENCH_DIR/events.c" -o events-gcc
sqlite-gcc-plain.0 :memory: <"$BENCH_DIR/sqlite.sql" >expected
core=$(grep -oP '^Cpus_allowed_list:\s*\K\d+' /proc/self/status)

# event_ns PROGRAM
event_ns() {
	discard_traces
	XRAYD_OPTIONS=mode=flight expect_status 0 traced "$1" 1 50 nofloor
	expect_emitted $((50 * 200000))
	cut -d ' ' -f 1 stdout
}

# time_sqlite KIND SHIFT: appends its CPU time to the file KIND.cost.
time_sqlite() {
	local TIMEFORMAT='(%3U + %3S) / 4 +'

	{ time taskset -c "$core" "sqlite-gcc-$1.$2" :memory: <"$BENCH_DIR/sqlite.sql" >"$1.out"; } 2>>"$1.cost"
	cmp "$1.out" expected
}

# count_sqlite KIND: appends its instructions, in millions, to the file KIND.cost.
count_sqlite() {
	valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts "sqlite-gcc-$1.0" :memory: \
		<"$BENCH_DIR/sqlite.sql" >stdout 2>stderr
	echo "$(sed -n 's/^summary: //p' counts) / 1e6 +" >>"$1.cost"
}

# sample_costs UNIT
sample_costs() {
	local kind

	for kind in "${KINDS[@]}"; do
		sample "${KIND_NAMES[$kind]}, $1" "$(<"$kind.cost") 0" "$1" "$(<plain.cost) 0" plain
	done
	rm ./*.cost
}

section "Sleds from $("$GCC" --version | sed -n 1p), in 3 times the rounds: CPU time"
for _ in $(seq $((3 * $(rounds | wc -l)))); do
	clang_ns=$(event_ns ./events-clang)
	sample 'one event, clang' "$clang_ns" ns
	sample 'one event, GCC' "$(event_ns ./events-gcc)" ns "$clang_ns" clang
	for bytes in 0 16 32 48; do
		for kind in "${KINDS[@]}"; do
			time_sqlite "$kind" $bytes &
		done
		wait
	done
	sample_costs s
done
for kind in "${KINDS[@]}"; do
	count_sqlite "$kind"
done
sample_costs 'M instr.'
