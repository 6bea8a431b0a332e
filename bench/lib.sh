# shellcheck shell=bash
# shellcheck disable=SC2034 # the sections read the variables that are set here
# A section of the benchmark sources this, names itself, and takes one sample a row in each round:
#
#	section 'SQLite'
#	for _ in $(rounds); do
#		plain=$(seconds sqlite-plain)
#		sample 'plain build' "$plain" s
#		sample 'traced' "$(seconds traced sqlite-xray)" s "$plain" plain
#	done
#
# Its rows are printed when it ends. It runs from the build directory, alone or through bench/run,
# and has the helpers of tests/lib.sh for collectors, traces and expectations.
BENCH_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tests/lib.sh
. "$BENCH_DIR/../tests/lib.sh"

CACHE=$(realpath -m "${BENCH_CACHE:-bench-cache}")
PATH=$CACHE:$PATH
XRAYD_DIR=$(mktemp -d -p /dev/shm xrayd-bench.XXXXXX)
export XRAYD_DIR
mkdir -p "$CACHE"
scratch=$(mktemp -d -t xrayd-bench.XXXXXX)
enter_directory "$scratch"

end_section() {
	local status=$? jobs

	mapfile -t jobs < <(jobs -pr)
	((${#jobs[@]} == 0)) || kill "${jobs[@]}"
	wait
	[[ ! -e $scratch/samples ]] || print_rows
	[[ ! -e $scratch/failures ]] || status=1
	rm -rf "$scratch" "$XRAYD_DIR"
	exit "$status"
}
trap end_section EXIT

section() {
	printf '\n%s\n' "$1"
}

rounds() {
	seq "${BENCH_ROUNDS:-5}"
}

# calc EXPRESSION
calc() {
	jq -n "$1"
}

# sample LABEL VALUE UNIT [BASELINE_VALUE BASELINE_NAME]
sample() {
	[[ $2 ]] || fail "no value for '$1'"
	jq -nc --arg row "$1" --arg unit "$3" --arg baseline "${5:-}" \
		"{ \$row, \$unit, \$baseline, value: ($2), ratio: (($2) / (${4:-1})) }" >>"$scratch/samples"
}

print_rows() {
	jq -rs 'def median: sort | (.[length / 2 | floor] + .[(length - 1) / 2 | floor]) / 2;
		to_entries | group_by(.value.row) | sort_by(.[0].key)[] | map(.value) |
		[.[0].row, (map(.value) | median, min, max), .[0].unit, (map(.ratio) | median), .[0].baseline] |
		@tsv' "$scratch/samples" |
		awk -F '\t' '{
			format = $2 >= 1000 ? "%.0f" : $2 >= 10 ? "%.1f" : "%.3f"
			printf "  %-42s %10s %-13s %21s%s\n", $1, sprintf(format, $2), $5,
				sprintf(format " - " format, $3, $4), $7 ? sprintf("  %.2f x %s", $6, $7) : ""
		}'
}

# seconds COMMAND...: the time that it takes. Its output goes to the files stdout and stderr.
seconds() {
	local started=$EPOCHREALTIME

	"$@" >stdout 2>stderr || fail "$*: $(<stderr)"
	calc "$EPOCHREALTIME - $started"
}

# Of xrayd and the workers that it has reaped.
collector_cpu_seconds() {
	awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15 + $16 + $17) / hz }' "/proc/$xrayd_pid/stat"
}

# workloads sqlite|redis...: puts the programs of bench/workloads on the PATH.
workloads() {
	bash "$BENCH_DIR/workloads" "$CACHE" "$@"
}

# Every kind of trace, before the kernel starts writing it out during the next measurement.
discard_traces() {
	rm -rf "${OUT:?}"/* xray-log.* uftrace.data*
}

# The peers, each set to keep every call, as xrayd does.
PEERS=(stock_fdr stock_basic uftrace)
declare -A PEER_NAMES=([stock_fdr]='stock XRay, FDR' [stock_basic]='stock XRay, basic' [uftrace]=uftrace)

# peer NAME COMMAND...: for uftrace, a workload's -xray build gives way to its -uftrace build.
peer() {
	case $1 in
	stock_fdr)
		STOCK_FDR="func_duration_threshold_us=0 buffer_size=1048576 buffer_max=${FDR_MIB:-32}" "${@:2}"
		;;
	stock_basic)
		XRAY_OPTIONS='patch_premain=true xray_mode=xray-basic' \
			XRAY_BASIC_OPTIONS='func_duration_threshold_us=0 max_stack_depth=1024' "${@:2}"
		;;
	uftrace) uftrace record --no-libcall --no-event -P . "$(command -v "${2/%-xray/-uftrace}")" "${@:3}" ;;
	esac
}

# expect_peer_recorded NAME EVENTS: by the size of its records, less the last buffers' worth.
expect_peer_recorded() {
	local -A record_bytes=([stock_fdr]=8 [stock_basic]=32 [uftrace]=16)

	expect "$(du -cb xray-log.* uftrace.data/*.dat | awk 'END { print $1 }') >= $2 * ${record_bytes[$1]} * 95 / 100"
}

# start_redis COMMAND...: on a loopback port of its own. $redis is the client's flags for it.
start_redis() {
	local port=$((20000 + RANDOM % 10000))

	: >redis.log
	"$@" --port $port --bind 127.0.0.1 --save '' --pidfile redis.pid >>redis.log 2>&1 &
	redis_job=$!
	wait_for grep -q 'Ready to accept' redis.log
	redis=(-h 127.0.0.1 -p "$port")
}

stop_redis() {
	kill "$(<redis.pid)"
	wait "$redis_job"
}
