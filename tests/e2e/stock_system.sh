#!/usr/bin/env bash
# What an ordinary host does to a tracer: containers, logouts, task limits and systemd's filter.
# tests/vm has the cases that need other kernel settings, and runs these under Yama too.
# shellcheck source=tests/lib.sh
[[ -v XR_IN_GUEST ]] || . "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/users.sh
. "$(dirname "$0")/../users.sh"

# --- Containers

# in_container COMMAND...: as PID 1 of new PID and mount namespaces. Only there, ./app is a folder
# with the scripted_tracee in it, and ./shm an empty file system.
# shellcheck disable=SC2016 # for the inner shell
in_container=(unshare --pid --fork --mount-proc sh -c 'mkdir -p app shm && mount -t tmpfs none app &&
	mount -t tmpfs none shm && cp scripted_tracee app && exec "$@"' sh)

# start_container COMMAND...: as `start`, and sets $program to the pid that PID 1 has out here.
start_container() {
	start "${in_container[@]}" "$@"
	ask pid
	expect_eq "$REPLY" 1
	program=$(children "$pid")
}

the_hosts_xrayd_switches_a_process_in_a_container() {
	build_scripted_tracee
	start_xrayd
	export XRAYD_OPTIONS=start=off
	# Another container, whose process has the same pid inside.
	mkfifo other
	"${in_container[@]}" traced app/scripted_tracee <other >other.log &
	exec {other}>other
	start_container traced app/scripted_tracee
	ask inside
	wait_for prints 2 count_processes '.namespace_pid == 1 and .pid != 1'
	expect_status 0 xrayctl on "$program" --stacks --skip beta
	expect_empty stderr
	expect_eq "$(status_of "$program" '"\(.state) \(.patched)"') $(count_processes '.state == "on"')" 'on 4 1'
	ask alpha 10
	ask beta 10
	xrayctl on "$program" --for 50ms
	wait_for prints off status_of "$program" .state
	ask alpha 5
	finish
	exec {other}>&-
	collected
	expect_calls alpha 10 beta 0
	expect_eq "$(report '[.functions[].name] | sort | join(" ")')" 'alpha inside'
}

# count_processes JQ_CONDITION
count_processes() {
	xrayctl ps --json | query "[.processes[] | select($1)] | length"
}
MOUNTS=1 check the_hosts_xrayd_switches_a_process_in_a_container

the_host_reaches_a_container_that_shares_nothing() {
	build_scripted_tracee
	XRAYD_OPTIONS=start=off XRAYD_DIR=$PWD/shm start_container traced app/scripted_tracee
	expect_match <(xrayctl on "$program") "^process $program: tracing 5 of 5"
	ask alpha 10
	xrayctl off "$program"
	ask alpha 5
	xrayctl flush "$program"
	expect_calls alpha 10
	finish
}
MOUNTS=1 check the_host_reaches_a_container_that_shares_nothing

# The kernel kills a private collector along with the container's PID 1.
a_crash_of_a_containers_first_process_is_written_by() {
	local round tracer=(traced)

	build_scripted_tracee
	[[ $1 != running_xrayd ]] || start_xrayd
	[[ $1 != record ]] || tracer=(xrayctl record --)
	for round in 1 2 3 4; do
		printf 'alpha 100\nsegv 0\n' |
			XRAYD_OPTIONS=mode=flight expect_status 139 "${in_container[@]}" "${tracer[@]}" ./scripted_tracee
		case $1 in
		running_xrayd | record) expect_no_match stderr 'PID 1' ;;
		*) expect_match stderr 'PID 1.*XRAYD_DIR' ;;
		esac
	done
	case $1 in
	later_xrayd) start_xrayd ;;
	next_start)
		start_container traced ./scripted_tracee
		wait_for prints 0 count_processes '.state == "dead"'
		finish
		# That run's own collector has ended with its container in turn.
		start_xrayd
		;;
	esac
	collected
	expect_calls alpha $((100 * round))
}
ulimit -c 0
for collector in running_xrayd later_xrayd next_start record; do
	MOUNTS=1 check a_crash_of_a_containers_first_process_is_written_by $collector
done

a_process_in_a_user_namespace_finds_roots_xrayd() {
	open_to_all
	"${as_alice[@]}" unshare -Ur true || skip "this user may not make a namespace"
	start_xrayd
	XRAYD_OPTIONS='start=off out=private' start "${as_alice[@]}" unshare -Ur traced ./scripted_tracee
	ask pid
	expect_eq "$(status_of "$pid" .collector)" xrayd
	"${as_alice[@]}" xrayctl on "$pid"
	ask alpha 10
	finish
	collected
	expect_calls alpha 10
	[[ ! -e private ]]
}
check a_process_in_a_user_namespace_finds_roots_xrayd

# --- logind's RemoveIPC, which deletes a user's files in /dev/shm at logout

tracing_goes_on_when_the_files_are_deleted() {
	build_scripted_tracee
	use_collector "$1"
	start "${tracer[@]}" ./scripted_tracee
	ask pid
	program=$REPLY
	xrayctl off "$program"
	rm "$XRAYD_DIR"/xrayd.*
	expect_eq "$(status_of "$program" .state)" off
	xrayctl on "$program"
	ask alpha 10
	xrayctl flush
	expect_calls alpha 10
	ask fork 3
	xrayctl off "$program"
	ask alpha 5
	if [[ $1 == xrayd ]]; then
		wait_for test -e "$XRAYD_DIR/xrayd.$EUID.lock"
		expect_status 1 xrayd --out other
		expect_match stderr already
	fi
	finish
	collected
	expect_calls alpha 10 beta 3
}
for collector in private xrayd record; do
	check tracing_goes_on_when_the_files_are_deleted $collector
done

only_root_reaches_a_deleted_segment_of_roots_xrayd() {
	open_to_all
	start_xrayd
	start "${as_alice[@]}" traced ./scripted_tracee
	ask alpha 10
	xrayctl flush "$pid"
	rm "$XRAYD_DIR"/*.seg
	expect_status 1 "${as_alice[@]}" xrayctl off "$pid"
	expect_match stderr 'RemoveIPC.*sudo'
	xrayctl off "$pid"
	ask alpha 5
	finish
	collected
	expect_calls alpha 10
}
check only_root_reaches_a_deleted_segment_of_roots_xrayd

# --- Our own failures

a_worker_at_the_task_limit_writes_every_event() {
	open_to_all
	prlimit --nproc=1 xrayd --out "$OUT" --daemon --pid-file xrayd.pid 2>xrayd.log
	start "${as_alice[@]}" traced ./scripted_tracee
	ask alpha 10
	expect_status 1 xrayctl off "$pid"
	expect_match stderr 'cannot start a patcher'
	ask alpha 10
	finish
	collected
	kill "$(<xrayd.pid)"
	expect_calls alpha 20
	expect_no_match xrayd.log died
}
check a_worker_at_the_task_limit_writes_every_event

has_worker_other_than() {
	worker=$(children "$xrayd_pid")
	[[ $worker && $worker != "$1" ]]
}

a_segment_outlasts_workers_that_keep_crashing() {
	local round worker=''

	build_scripted_tracee
	start_xrayd
	XRAYD_OPTIONS=mode=flight start traced ./scripted_tracee
	for round in 1 2 3 4; do
		ask alpha 10
		wait_for has_worker_other_than "$worker"
		kill -ABRT "$worker"
	done
	finish
	collected
	expect_match xrayd.log 'keep dying.*stay in'
	expect_calls alpha $((10 * round))
}
check a_segment_outlasts_workers_that_keep_crashing

# --- The systemd unit

# expand_filter WORD...: the system calls in these words of a SystemCallFilter.
expand_filter() {
	local word members

	for word; do
		if [[ $word == @* ]]; then
			members=$(systemd-analyze syscall-filter "$word" 2>/dev/null | awk 'NR > 1 && !/#/ { print $1 }')
			# shellcheck disable=SC2086 # one word a line
			expand_filter $members
		else
			echo "$word"
		fi
	done
}

the_units_filter_allows_every_system_call_that_xrayd_makes() {
	local filter

	need systemd-analyze strace
	need_unsanitized
	open_to_all
	build_plugin one
	strace -f -qq -o calls.strace xrayd --daemon --pid-file xrayd.pid --out "$OUT" --metrics-file metrics.prom \
		--compress --rotate-size 64K --max-total 128K 2>xrayd.log &
	wait_for test -s xrayd.pid
	XRAYD_OPTIONS='start=off when_full=wait trigger=nap@1ms' start "${as_alice[@]}" traced ./scripted_tracee
	ask inside
	ask park 1
	expect_status 0 xrayctl on "$pid" --stacks --skip beta
	expect_empty stderr
	ask alpha 2000000
	ask borrow 1 one
	ask nap 5
	ask fork 1
	xrayctl on "$pid" --budget 1% --for 100ms
	ask alpha 1000000
	wait_for prints off status_of "$pid" .state
	kill -USR2 "$(<xrayd.pid)"
	finish
	collected
	kill "$(<xrayd.pid)"
	wait
	grep -oP '^\d+\s+\K\w+(?=\()' calls.strace | sort -u >made
	expect_match made '^ptrace$'
	expect_match made '^timer_create$'
	read -ra filter < <(sed -n 's/^SystemCallFilter=//p' "$SOURCE_DIR/systemd/xrayd.service.in")
	expand_filter "${filter[@]}" | sort -u >allowed
	expect_empty <(comm -23 made allowed)
}
check the_units_filter_allows_every_system_call_that_xrayd_makes
