# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read the variables that are set here
#
# The end-to-end harness. A test file sources it, defines cases as functions, and checks them:
#
#	. "$(dirname "$0")/../lib.sh"
#
#	every_call_is_counted() {
#		build threads.c
#		traced ./threads
#		expect_calls work 300000
#	}
#	check every_call_is_counted
#
# A case fails at its timeout, if it leaves a process or a segment behind, or if any command fails,
# also in a pipe, in $(...) or in <(...). Bash hides failures inside a condition, so keep those forms
# away from "!" and from the left of "|| fail". e2e/harness.sh checks every test for that.
#
# A case runs in an empty directory, with an XRAYD_DIR of its own, and with xrayd, xrayctl and
# `traced` on the PATH. Every kind of collector writes to $OUT, which is ./xray.data.
#
# From the build directory, `bash ../tests/e2e/FILE.sh [REGEX]` runs the cases whose titles match.
# XR_KEEP=1 keeps the directories of failed cases. XR_BINDIR and XR_LIBDIR select installed programs.
# XR_TIMEOUT gives the seconds for a case that sets none, on a slow machine.

set -Eeuo pipefail
shopt -s inherit_errexit nullglob

SOURCE_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD_DIR=${XR_BUILD_DIR:-$PWD}
DATA=$SOURCE_DIR/tests/data
CPU=$(uname -m)
LANDING_PADS=-fcf-protection=full
# There, clang makes event sleds only from version 19.
[[ $CPU != aarch64 ]] || LANDING_PADS=-mbranch-protection=standard CLANG=${CLANG:-clang-19}
CLANG=${CLANG:-clang}
CLANGS=(clang-14 clang-16 clang-19 clang-22)
export PRELOAD=${XR_LIBDIR:-$BUILD_DIR/.libs}/libxraypreload.so
export LC_ALL=C.UTF-8
unset XRAYD_OPTIONS XRAY_OPTIONS

case_filter=${1:-}
case_number=0
cases_run=0
cases_failed=0

# --- Running cases

# [TIMEOUT=seconds] [MOUNTS=1] check FUNCTION [ARGUMENT...]
# The file is run again under tests/supervise, where only this one call does anything.
# With MOUNTS, the case is root in namespaces of its own, and may mount file systems.
check() {
	local title="${1//_/ }${2+: ${*:2}}" result

	case_number=$((case_number + 1))
	if [[ -v XR_CASE ]]; then
		((case_number != XR_CASE)) || enter_case "$@"
		return 0
	fi
	[[ $title =~ $case_filter ]] || return 0
	cases_run=$((cases_run + 1))
	if [[ -v XR_STUBS ]]; then
		run_case_with_stubs
	else
		create_case
		run_case
	fi
	report_case "$result" "$title"
	if [[ -v XR_KEEP ]] && ((result != 0)); then
		echo "# kept $root and $segments"
		unset root segments
	fi
	remove_case
}

create_case() {
	root=$(mktemp -d -t xrayd-test.XXXXXX)
	segments=$(mktemp -d -p "$segment_parent" xrayd-test.XXXXXX)
}

# Sets $result to 0 if the case passed, and to 77 if it was skipped.
run_case() {
	local namespaces=()

	result=0
	[[ ! -v MOUNTS ]] || namespaces=(unshare -Urm)
	if [[ -v MOUNTS ]] && ! unshare -Urm mount -t tmpfs none "$root" 2>/dev/null; then
		echo "this user may not mount in a namespace" >"$root/log"
		result=77
	else
		XR_CASE=$case_number XR_CASE_DIR=$root XRAYD_DIR=$segments "$BUILD_DIR/tests/supervise" \
			"${TIMEOUT:-${XR_TIMEOUT:-120}}" "${namespaces[@]}" bash "$0" </dev/null >"$root/log" 2>&1 || result=$?
	fi
	if ((result == 0 || result == 77)) && [[ -e $root/failures ]]; then
		echo "a subshell failed:" | cat - "$root/failures" >>"$root/log"
		result=1
	fi
	if ((result == 0)) && find "$segments" -name "*.seg" -o -name "*.run" | grep . >>"$root/log"; then
		echo "these were left in XRAYD_DIR" >>"$root/log"
		result=1
	fi
}

remove_case() {
	[[ -v segments ]] || return 0
	chmod -R u+rwX "$root" "$segments"
	rm -rf "$root" "$segments"
	unset root segments
}

# enter_directory DIRECTORY: changes to DIRECTORY/work. The harness keeps its own files beside that.
enter_directory() {
	harness_dir=$1
	PATH=${XR_BINDIR:-$BUILD_DIR}:$SOURCE_DIR/tests/bin:$PATH
	[[ ! -d $1/stub ]] || PATH=$1/stub:$PATH
	OUT=$1/work/xray.data
	mkdir -p "$1/work"
	cd "$1/work"
	trap 'command_failed $? "$BASH_COMMAND"' ERR
}

# command_failed STATUS COMMAND: the ERR trap, which subshells inherit.
command_failed() {
	# SIGPIPE only means that the subshell's reader has seen enough.
	(($1 != 141 || BASHPID == $$)) || exit 141
	fail "status $1 from: $2"
}

enter_case() {
	unset XR_CASE XR_STUBS TIMEOUT MOUNTS
	enter_directory "$XR_CASE_DIR"
	"$@"
	exit 0
}

report_case() {
	local result=$1 title=$2

	if ((result == 0)); then
		echo "ok $cases_run - $title"
		grep '^# ' "$root/log" || true
	elif ((result == 77)); then
		echo "ok $cases_run - $title # SKIP $(tail -n 1 "$root/log")"
	else
		echo "not ok $cases_run - $title"
		cases_failed=$((cases_failed + 1))
		tail -v -n 40 "$root"/{log,work/std???,work/*.log} |
			cut -c 1-300 | sed 's/^/# /'
	fi
}

end_file() {
	local status=$?

	remove_case
	# With no plan, the TAP driver reports a file that ended outside its cases.
	((status == 0)) || exit "$status"
	echo "1..$cases_run"
	exit $((cases_failed > 0))
}

if [[ ! -v XR_CASE ]]; then
	# Segments belong in memory, unless there is as little of it as a container has by default.
	segment_parent=${TMPDIR:-/tmp}
	if [[ -w /dev/shm ]] && (($(stat -f -c '%a * %S' /dev/shm) >= 1 << 30)); then
		segment_parent=/dev/shm
	fi
	# shellcheck source=tests/stubs.sh
	[[ ! -v XR_STUBS ]] || . "$SOURCE_DIR/tests/stubs.sh"
	trap end_file EXIT
fi

# fail MESSAGE: ends the case, and says from where. In a subshell it can end only that subshell, whose
# status bash may drop, so it also writes the message to a file that fails the case at its end.
fail() {
	local message="FAILED: $*" frame

	for ((frame = 1; frame < ${#FUNCNAME[@]}; frame++)); do
		[[ ${FUNCNAME[frame]} != enter_case ]] || break
		[[ ${FUNCNAME[frame]} != command_failed ]] || continue
		message+=$'\n'"  in ${FUNCNAME[frame]}, ${BASH_SOURCE[frame]##*/}:${BASH_LINENO[frame - 1]}"
	done
	echo "$message" >&2
	[[ -v will_retry || ! -v harness_dir ]] || echo "$message" >>"$harness_dir/failures"
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# note TEXT: a measurement that is shown even when the case passes.
note() {
	echo "# $*"
}

# need COMMAND...: skips the case if one is not installed.
need() {
	local command

	for command; do
		command -v "$command" >/dev/null || skip "$command is not installed"
	done
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

# For a case that looks at the memory or the system calls of xrayd or xrayctl. See scripts/test-sanitized.
need_unsanitized() {
	[[ ! -v XR_SANITIZED ]] || skip "a sanitizer uses memory and system calls of its own"
}

need_x86_64() {
	[[ $CPU == x86_64 ]] || skip "is for x86-64"
}

# --- Expectations

# expect_eq ACTUAL EXPECTED
expect_eq() {
	[[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# expect ARITHMETIC, such as: expect "$lost > 0"
expect() {
	(($1)) || fail "not true: $1"
}

# expect_status STATUS COMMAND...: runs it, with its output in the files stdout and stderr.
expect_status() {
	local status=0

	"${@:2}" >stdout 2>stderr || status=$?
	((status == $1)) || fail "expected status $1, got $status from: ${*:2}"
}

# expect_match FILE REGEX
expect_match() {
	local file=$1

	# The command behind <(...) must run to its end, for its status to count.
	if [[ -p $1 ]]; then
		file=$harness_dir/piped.$BASHPID
		cat "$1" >"$file"
	fi
	grep -Eq -- "$2" "$file" || fail "nothing in $1 matches '$2':"$'\n'"$(head -n 20 "$file")"
}

expect_no_match() {
	local status=0

	[[ -e $1 ]] || fail "$1 does not exist"
	grep -E -- "$2" "$1" || status=$?
	((status != 0)) || fail "$1 matches '$2'"
	((status == 1)) || fail "could not search $1 for '$2'"
}

expect_empty() {
	expect_no_match "$1" ''
}

# wait_for COMMAND...: until it succeeds.
wait_for() {
	local deadline=$((SECONDS + 30))

	until will_retry=1 "$@" >/dev/null 2>&1; do
		# What a stub of xrayctl was to bring about will never happen. See stubs.sh.
		[[ ! -s $harness_dir/stub/calls ]] || deadline=$((deadline < SECONDS + 2 ? deadline : SECONDS + 2))
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.02
	done
}

# prints EXPECTED COMMAND..., as in: wait_for prints 100 calls work
prints() {
	local output

	output=$("${@:2}") && [[ $output == "$1" ]]
}

# query JQ_FILTER: as jq -r, except that it fails if there is no input.
query() {
	jq -rn "input | ($1)"
}

# --- Programs

# compile COMPILER ARGUMENT...: runs it, unless the build directory has the result from an earlier case.
compile() {
	"$SOURCE_DIR/tests/bin/compile-once" "$BUILD_DIR/tests/compiled" "$@"
}

# find_source NAME: sets $source to the file here, in tests/programs, or in this processor's folder there.
find_source() {
	local others=("$SOURCE_DIR"/tests/programs/*/"$1")

	for source in "$1" "$SOURCE_DIR/tests/programs"/{"$1","$CPU/$1"}; do
		[[ ! -e $source ]] || return 0
	done
	for source in "${others[@]}"; do
		skip "is for another processor"
	done
	fail "there is no $1"
}

# [CLANG=clang-19] build SOURCE [FLAG...]: makes ./NAME from NAME.c or NAME.cpp, with sleds in every
# function. find_source looks for SOURCE. The flags may include -o.
build() {
	local source name=${1##*/} compiler=$CLANG

	find_source "$1"
	[[ $source != *.cpp ]] || compiler=${CLANG/clang/clang++}
	need "$compiler"
	[[ $CPU != aarch64 || $CLANG != *-1[46] || $* != *-always-emit-* ]] || skip "$CLANG has no event sleds here"
	compile "$compiler" -O2 -pthread -D_GNU_SOURCE -fxray-instrument -fxray-instruction-threshold=1 \
		-o "${name%.*}" "$source" "${@:2}"
}

# build_plugin NAME [FLAG...]: makes ./libNAME.so, whose function is NAME.
build_plugin() {
	build plugin.c -fPIC -shared -DNAME="$1" -o "lib$1.so" "${@:2}"
}

# Makes ./scripted_tracee, which finds its plugins beside it. tests/programs/scripted_tracee.c lists its commands.
build_scripted_tracee() {
	build scripted_tracee.c -Wl,-rpath,\$ORIGIN "$@"
}

# play LINE...: runs the scripted_tracee through these commands, under a bare LD_PRELOAD.
play() {
	printf '%s\n' "$@" | expect_status 0 traced ./scripted_tracee
}

# start COMMAND...: runs it in the background as $pid, for `ask` and `finish` to talk to.
start() {
	mkfifo to_program from_program
	env --default-signal "$@" <to_program >from_program 2>>program.log &
	pid=$!
	exec {to_program}>to_program {from_program}<from_program
	rm to_program from_program
}

# Starts a dormant scripted_tracee that the kernel shields from its own collector: the program is not
# dumpable, and the collector has no capabilities. This shell owns their user namespace, so xrayctl
# can still patch the program, as it would through sudo.
start_shielded() {
	local shield=(unshare -Ur setpriv --bounding-set -all --inh-caps -all)

	"${shield[@]}" true || skip "this user may not make a namespace"
	build_scripted_tracee "$@"
	XRAYD_OPTIONS=start=off start "${shield[@]}" traced ./scripted_tracee
	ask undumpable
}

# tell LINE: sends it to the started program.
tell() {
	echo "$*" >&"$to_program"
}

# ask LINE: and waits for the one-line answer, in $REPLY.
ask() {
	tell "$@"
	read -r -t 60 -u "$from_program" || fail "the program did not answer '$*'"
}

# finish [STATUS]: closes the started program's input, and expects it to end with STATUS, or 0.
finish() {
	local status=0

	exec {to_program}>&-
	wait "$pid" || status=$?
	exec {from_program}<&-
	((status == ${1:-0})) || fail "the program ended with status $status, not ${1:-0}"
}

# ended PID
ended() {
	[[ ! -e /proc/$1 ]]
}

# children PID: one a line.
children() {
	{ cat /proc/"$1"/task/*/children /dev/null 2>/dev/null || true; } | tr ' ' '\n'
}

descendants() {
	local child

	for child in $(children "$1"); do
		echo "$child"
		descendants "$child"
	done
}

# --- Collectors

# start_xrayd [FLAG...]: returns when it is watching. Its pid is $xrayd_pid, its log xrayd.log.
start_xrayd() {
	: >xrayd.log
	(
		[[ ! -v to_program ]] || exec {to_program}>&-
		exec env --default-signal xrayd --out "$OUT" "$@" 2>>xrayd.log
	) &
	xrayd_pid=$!
	wait_for grep -q '^xrayd: ready' xrayd.log
}

# stop_xrayd [SIGNAL]: expects a clean exit.
stop_xrayd() {
	kill -"${1:-TERM}" "$xrayd_pid"
	wait "$xrayd_pid" || fail "xrayd ended with status $?"
	unset xrayd_pid
}

# Every xrayd that this case has started, workers and private collectors included: one pid a line.
# Those that have detached themselves are still below tests/supervise.
collector_pids() {
	local process

	for process in $(descendants "$PPID"); do
		! grep -qsx xrayd "/proc/$process/comm" || echo "$process"
	done
}

# signal_collectors SIGNAL
signal_collectors() {
	collector_pids | xargs kill -"$1"
}

# use_collector private|xrayd|record: sets $tracer, the words to put before a command.
use_collector() {
	tracer=(traced)
	case $1 in
	xrayd) start_xrayd ;;
	record) tracer=(xrayctl record --) ;;
	esac
}

# Waits until every ended process has been collected, and stops xrayd if one was started.
collected() {
	wait_for no_segments
	[[ ! -v xrayd_pid ]] || stop_xrayd
}

# status_of PID JQ_FILTER: from that process's row of `xrayctl ps`.
status_of() {
	xrayctl ps --json | query ".processes[] | select(.pid == $1) | $2"
}

# Succeeds once every ended process has been collected, as in: wait_for no_segments
no_segments() {
	! compgen -G "$XRAYD_DIR/xrayd.*.seg"
}

# --- Traces. TRACE, a file or a directory, stands in for $OUT.

# trace_files [PID]: one a line, oldest part first.
trace_files() {
	find "$OUT" -name "*.${1:-*}.*.xray*" | sort -V
}

# info JQ_FILTER, as in: info .lost_events
info() {
	xrayctl info --json "${TRACE:-$OUT}" | query "$1"
}

# report JQ_FILTER
report() {
	xrayctl report --json "${TRACE:-$OUT}" | query "$1"
}

# fact FUNCTION FIELD, as in: fact work max_ns
fact() {
	report ".functions[] | select(.name == \"$1\") | .$2"
}

# calls FUNCTION: 0 if it does not occur.
calls() {
	report "[.functions[] | select(.name == \"$1\") | .calls] | add // 0"
}

# expect_calls FUNCTION COUNT [FUNCTION COUNT]...: and that no event was lost.
expect_calls() {
	local count

	while (($#)); do
		count=$(calls "$1")
		((count == $2)) || fail "expected $2 calls of $1, got $count"
		shift 2
	done
	count=$(info .lost_events)
	((count == 0)) || fail "$count events were lost"
}

# expect_emitted COUNT: that many events are on disk or counted as lost.
expect_emitted() {
	expect_eq "$(info '.events + .lost_events')" "$1"
}
