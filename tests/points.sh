# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read the variables that are set here
# shellcheck disable=SC2154 # lib.sh sets $pid and the descriptors
# For the tests that use the test build (points.inc) to pause a thread at a named place. It follows
# lib.sh. src/common/test_point.h says how a test point works.

XR_BINDIR=$BUILD_DIR/tests/points
PRELOAD=$BUILD_DIR/tests/points/.libs/libxraypreload.so
export XR_TEST_POINTS=${XR_CASE_DIR:-}

# arm POINT: the next thread that gets there will wait.
arm() {
	: >"$XR_TEST_POINTS/$1"
}

# reached POINT: returns when a thread waits there. Its process is $paused_pid.
reached() {
	wait_for compgen -G "$XR_TEST_POINTS/$1.*"
	paused_pid=$(compgen -G "$XR_TEST_POINTS/$1.*")
	paused_pid=${paused_pid##*.}
}

# resume POINT
resume() {
	rm "$XR_TEST_POINTS/$1".*
}

# --- tests/programs/switched.c, which lists its commands

# start_switched [OPTIONS]: starts it under xrayd, dormant unless the options say otherwise. With
# SHIELDED set the kernel refuses the collector, as in start_shielded, so xrayctl runs the patcher.
start_switched() {
	local shield=()

	build switched.c
	build switched.c -DPLUGIN -fPIC -shared -o libplugin.so
	if [[ -v SHIELDED ]]; then
		shield=(unshare -Ur setpriv --bounding-set -all --inh-caps -all)
		"${shield[@]}" true || skip "this user may not make a namespace"
	else
		start_xrayd
	fi
	XRAYD_OPTIONS=${1:-start=off} start "${shield[@]}" traced ./switched
	ask live
	[[ ! -v SHIELDED ]] || ask undumpable
}

# The program's answer to an earlier `tell`, in $REPLY.
answer() {
	read -r -t 60 -u "$from_program" || fail "the program did not answer"
}

# The worker is the one collector that has the program's segment mapped, and is no patcher.
find_worker() {
	local process

	for process in $(collector_pids); do
		! grep -qs "xrayd\.$pid\..*\.seg" "/proc/$process/maps" || worker=$process
	done
	[[ -v worker ]]
}

# ps_agrees [PID]: `xrayctl ps` says what the program reads in its own code. Sets $live.
ps_agrees() {
	local state=on

	ask live
	live=$REPLY
	((live)) || state=off
	prints "$state $live" status_of "${1:-$pid}" '"\(.state) \(.patched)"'
}

# Checks `ps`, then that the trace has the calls that `ps` promises, and that the program ends well.
expect_consistent_end() {
	local live

	wait_for ps_agrees
	ask probe
	finish
	collected
	expect_eq "$(calls probe)" $((live ? 10 : 0))
}
