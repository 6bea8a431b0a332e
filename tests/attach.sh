# shellcheck shell=bash
# shellcheck disable=SC2154 # lib.sh sets $pid and the descriptors
# For the tests that attach to tests/programs/attach_target.c. It follows lib.sh.

# build_target [FLAG...]
build_target() {
	build attach_target.c "$@"
	build_plugin plugin
}

# start_target ACTIVITY [ARGUMENT]: without the library. $wrapper holds any words to put before it.
start_target() {
	need_ptrace 1 # the target names any process as its tracer
	start ${wrapper+"${wrapper[@]}"} ./attach_target "$@"
	read -r -t 60 -u "$from_program"
	expect_eq "$REPLY" ready
}

# need_ptrace SCOPE: skips the case if Yama's ptrace_scope is above that, unless root may attach.
need_ptrace() {
	local scope=/proc/sys/kernel/yama/ptrace_scope

	[[ ! -e $scope ]] || (($(<"$scope") <= (EUID ? $1 : 2))) || skip "Yama allows only root to attach"
}

# Ends the target, which checks itself. Whatever else it has printed is in the file `said`.
finish_target() {
	local status=0

	exec {to_program}>&-
	cat <&"$from_program" >said
	exec {from_program}<&-
	wait "$pid" || status=$?
	expect_eq "$status" 0
	expect_empty program.log
}

is_asleep() {
	grep -q '^State:.S' "/proc/$pid/status"
}
