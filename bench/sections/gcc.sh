#!/usr/bin/env bash
# Sleds from GCC: an event beside clang's, and dormant SQLite beside a plain build.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../../tests/gcc.sh"

use_gcc_sleds
workloads sqlite-gcc
build "$BENCH_DIR/events.c" -o events-clang
build_gcc "$BENCH_DIR/events.c" -o events-gcc
sqlite-gcc-plain :memory: <"$BENCH_DIR/sqlite.sql" >expected

# event_ns PROGRAM
event_ns() {
	discard_traces
	XRAYD_OPTIONS=mode=flight expect_status 0 traced "$1" 1 50 nofloor
	expect_emitted $((50 * 200000))
	cut -d ' ' -f 1 stdout
}

# sqlite_seconds PROGRAM
sqlite_seconds() {
	local TIMEFORMAT='%3U + %3S'

	{ time "$1" :memory: <"$BENCH_DIR/sqlite.sql" >stdout; } 2>cpu
	cmp stdout expected
	calc "$(<cpu)"
}

# sqlite_instructions PROGRAM: in millions.
sqlite_instructions() {
	valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts -q "$1" :memory: \
		<"$BENCH_DIR/sqlite.sql" >stdout 2>stderr
	calc "$(sed -n 's/^summary: //p' counts) / 1e6"
}

# compare_builds FUNCTION UNIT
compare_builds() {
	local plain

	plain=$("$1" sqlite-gcc-plain)
	sample "SQLite, plain ($2)" "$plain" "$2"
	sample "  dormant, every function ($2)" "$("$1" sqlite-gcc)" "$2" "$plain" plain
	sample "  dormant, threshold 200 ($2)" "$("$1" sqlite-gcc200)" "$2" "$plain" plain
	sample "  dormant, hottest left out ($2)" "$("$1" sqlite-gcc-listed)" "$2" "$plain" plain
}

section "Sleds from $("$GCC" --version | sed -n 1p), in 7 times the rounds: CPU time, and instructions"
for _ in $(seq $((7 * $(rounds | wc -l)))); do
	clang_ns=$(event_ns ./events-clang)
	sample 'one event, clang' "$clang_ns" ns
	sample 'one event, GCC' "$(event_ns ./events-gcc)" ns "$clang_ns" clang
	compare_builds sqlite_seconds s
done
compare_builds sqlite_instructions M
