# shellcheck shell=bash
# For the sections that time SQLite, in place of lib.sh.
# shellcheck source=bench/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

workloads sqlite
sqlite-plain :memory: <"$BENCH_DIR/sqlite.sql" >expected

# measure LABEL BASELINE COMMAND...: the time is kept as ${times[LABEL]}, for later rows.
declare -A times
measure() {
	discard_traces
	times[$1]=$(seconds "${@:3}" :memory: <"$BENCH_DIR/sqlite.sql")
	cmp stdout expected
	sample "$1" "${times[$1]}" s "${times[${2:-$1}]}" "$2"
}
