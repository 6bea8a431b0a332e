#!/bin/bash
# Attaching: `on` and `record -p` for a process that was started without the library.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/attach.sh
. "$SOURCE_DIR/tests/attach.sh"
# shellcheck source=tests/users.sh
. "$SOURCE_DIR/tests/users.sh"

# `make stress` makes 1,000 attaches in all.
attaches=3
[[ ! -v XR_STRESS ]] || attaches=100

# From the message, in microseconds.
pause_us() {
	sed -nE 's/.*paused one thread for ([0-9.]+) (.*)/\1 \2/p' stderr |
		awk '{ printf "%d\n", $1 * ($2 == "us" ? 1 : $2 == "ms" ? 1e3 : 1e6) }'
}

# expect_refusal REGEX: and that the process is as it was.
expect_refusal() {
	expect_status 1 xrayctl record -p "$pid" --for 1ms
	expect_match stderr "cannot attach to process $pid: .*$1"
	expect_no_match "/proc/$pid/maps" libxraypreload
}

a_process_is_unharmed_in() {
	local round

	build_target "${@:2}"
	start_xrayd
	for ((round = 0; round < attaches; round++)); do
		start_target "$1"
		expect_status 0 xrayctl on "$pid" --only probe
		expect_match stderr "loaded the library into process $pid"
		pause_us >>pauses
		finish_target
		grep -c bystander said >>bystanders || true
		expect_no_match said EINTR
	done
	collected
	expect_calls probe $((10 * attaches))
	note "$(sort -n pauses | awk '{ us[NR] = $1; long += $1 >= 20000 } END { printf "%d attaches; " \
		"pause: median %d us, longest %d us, %d of 20 ms or more", NR, us[int((NR + 1) / 2)], us[NR], long }');" \
		"a second thread was stopped in $(grep -c 1 bystanders || true)"
}
for activity in malloc dlopen vectors handlers read nanosleep epoll_wait futex beside-dlopen; do
	TIMEOUT=$((120 + 3 * attaches)) check a_process_is_unharmed_in "$activity"
done
TIMEOUT=$((120 + 3 * attaches)) check a_process_is_unharmed_in own-malloc -DOWN_MALLOC

only_one_thread_is_stopped() {
	build_target
	start_target epoll_wait
	wait_for is_asleep
	expect_status 0 xrayctl on "$pid"
	expect_match stderr "no xrayd runs, so the trace goes to $OUT"
	finish_target
	expect_empty said
	collected
	expect_calls probe 10
}
check only_one_thread_is_stopped

# --- record -p

start_plain() {
	need_ptrace 0
	build_scripted_tracee "$@"
	start ./scripted_tracee
	ask pid
}

# start_recording [FLAG...]: returns when tracing is on.
start_recording() {
	(
		exec {to_program}>&-
		exec env --default-signal xrayctl record -p "$pid" "$@" 2>record.log
	) >/dev/null &
	recorder=$!
	wait_for grep -q 'recording until' record.log
}

stop_recording() {
	kill -INT "$recorder"
	wait "$recorder"
	rm record.log
}

# newest_calls FUNCTION: in the run that a reading command chooses by itself.
newest_calls() {
	xrayctl report --json | query ".functions[] | select(.name == \"$1\") | .calls"
}

# Readers take a trace that follows another of the same process at once for its sequel after exec.
let_time_pass() {
	touch -d '1 minute ago' "$OUT"/*
}

# The segment of a recorded process outlives it, until the next collector runs.
finish_and_sweep() {
	finish
	xrayctl record -o swept -- true 2>/dev/null
	no_segments
}

each_recording_is_a_trace_of_its_own() {
	local calls

	start_plain
	for calls in 3 5 7; do
		ask alpha 100
		start_recording
		ask alpha "$calls"
		stop_recording
		expect_eq "$(status_of "$pid" '"\(.state) \(.collector)"')" "off none"
		expect_eq "$(newest_calls alpha)" "$calls"
		expect_status 0 xrayctl report
		expect_no_match stdout missing
		let_time_pass
	done
	expect_calls alpha 15
	finish_and_sweep
	expect_empty program.log
	expect_eq "$(find swept -type f)" ""
}
check each_recording_is_a_trace_of_its_own

a_recording_has_its_own_flags() {
	start_plain
	start_recording --only alpha --min-duration 1s -o first
	ask alpha 3
	stop_recording
	expect_eq "$(TRACE=first info .filtered_events)" 6
	start_recording -o second --buffer 1M
	expect_match record.log 'stay as they were'
	ask alpha 4
	stop_recording
	TRACE=second expect_calls alpha 4
	finish_and_sweep
}
check a_recording_has_its_own_flags

a_recording_ends_on_time_or_with_the_process() {
	start_plain
	expect_status 0 xrayctl record -p "$pid" --for 50ms
	expect_match stderr 'no traced function was called'
	start_recording
	ask alpha 2
	finish
	wait "$recorder"
	expect_match record.log 'has ended'
	expect_calls alpha 2
}
check a_recording_ends_on_time_or_with_the_process

a_recording_borrows_the_process_from() {
	local tracer

	build_scripted_tracee
	use_collector "$1"
	XRAYD_OPTIONS=start=off start "${tracer[@]}" ./scripted_tracee
	ask alpha 1
	start_recording -o borrowed
	ask alpha 3
	stop_recording
	xrayctl on "$pid"
	ask alpha 5
	finish
	collected
	TRACE=borrowed expect_calls alpha 3
	expect_calls alpha 5
}
check a_recording_borrows_the_process_from xrayd
check a_recording_borrows_the_process_from private

a_killed_recording_switches_off() {
	start_plain
	start_recording
	expect_status 1 xrayctl record -p "$pid"
	expect_match stderr 'another xrayctl is recording'
	ask alpha 3
	kill -KILL "$recorder"
	wait_for prints "off none" status_of "$pid" '"\(.state) \(.collector)"'
	expect_calls alpha 3
	let_time_pass
	xrayctl on "$pid"
	ask alpha 4
	finish
	collected
	expect_eq "$(newest_calls alpha)" 4
}
check a_killed_recording_switches_off

libraries_come_and_go_after_attaching() {
	build_plugin early
	build_plugin late
	start_plain
	ask load 10 early
	start_recording
	ask load 3 early
	ask borrow 1 late
	ask borrow 3 late
	stop_recording
	expect_calls early 3 late 4
	finish_and_sweep
}
check libraries_come_and_go_after_attaching

a_child_is_traced_only_while_its_parent_is() {
	start_plain
	start_recording
	ask fork 3
	stop_recording
	expect_calls beta 3
	let_time_pass
	ask fork 5
	expect_eq "$(find "$XRAYD_DIR" -name '*.seg' | wc -l)" 1
	start_recording
	ask fork 7
	stop_recording
	expect_eq "$(newest_calls beta)" 7
	finish_and_sweep
}
check a_child_is_traced_only_while_its_parent_is

several_processes_make_one_run() {
	local first

	build_target
	need_ptrace 1
	mkfifo input
	./attach_target read <input >first.out &
	first=$!
	exec {input}>input
	start_target read
	wait_for grep -q ready first.out
	expect_status 0 xrayctl on "$pid" "$first" --only probe {input}>&- {to_program}>&-
	expect_eq "$(grep -c 'loaded the library' stderr) $(grep -c 'tracing 1 of' stdout)" '2 2'
	exec {input}>&-
	finish_target
	wait "$first"
	collected
	expect_eq "$(newest_calls probe)" 20
}
check several_processes_make_one_run

the_children_of_a_script_are_recorded() {
	need_ptrace 0
	build_scripted_tracee
	start bash -c './scripted_tracee; exit'
	ask pid
	expect_status 1 xrayctl record -p "$pid"
	expect_match stderr 'add --children'
	start_recording --children
	ask alpha 3
	finish
	wait "$recorder"
	expect_calls alpha 3
}
check the_children_of_a_script_are_recorded

a_build_is_recorded() {
	need_ptrace 0
	build_scripted_tracee "$@"
	start ./scripted_tracee
	ask alpha 1
	start_recording
	ask alpha 3
	stop_recording
	expect_calls alpha 3
	finish_and_sweep
}
check a_build_is_recorded -no-pie -fno-pie
check a_build_is_recorded -fno-xray-instrument -finstrument-functions

a_process_whose_main_thread_has_exited_is_recorded() {
	need_ptrace 0
	cat >orphan.c <<-'END'
		#include <pthread.h>
		#include <unistd.h>
		__attribute__((noinline)) void probe(void) { __asm__ volatile(""); }
		void *run(void *unused) { char byte; read(0, &byte, 1); probe(); _exit(0); }
		int main(void) { pthread_t thread; pthread_create(&thread, 0, run, 0); pthread_exit(0); }
	END
	build orphan.c
	start ./orphan
	wait_for grep -q '^State:.Z' "/proc/$pid/status"
	xrayctl on "$pid"
	finish
	collected
	expect_calls probe 1
}
check a_process_whose_main_thread_has_exited_is_recorded

# As after an upgrade.
a_process_whose_files_are_deleted_is_recorded() {
	build_target
	cp "$(grep -om 1 '/.*/libc.so.6' /proc/self/maps)" .
	LD_LIBRARY_PATH=$PWD start_target read
	rm libc.so.6 attach_target
	xrayctl on "$pid"
	finish_target
	collected
	expect_calls probe 10
}
check a_process_whose_files_are_deleted_is_recorded

# --- Containers

# start_contained FOLDER: as process 1 of its namespaces, with a file system of its own on FOLDER.
# Its id outside is $inner.
start_contained() {
	local wrapper=(unshare -Urpfm --mount-proc sh -c "mount -t tmpfs none '$1' && exec \"\$@\"" sh)

	"${wrapper[@]}" true || skip "this user may not make a namespace"
	build_target
	start_target epoll_wait
	inner=$(children "$pid" | xargs)
}

a_process_in_a_container_is_recorded() {
	start_contained "$1"
	expect_status 0 xrayctl record -p "$inner" --for 1ms
	pid=$inner start_recording
	finish_target
	wait "$recorder"
	expect_calls probe 10
}
check a_process_in_a_container_is_recorded /mnt
a_container_with_its_own_segments_is_recorded() {
	a_process_in_a_container_is_recorded "$XRAYD_DIR"
}
check a_container_with_its_own_segments_is_recorded

a_container_is_switched_on() {
	start_contained "$XRAYD_DIR"
	xrayctl on "$inner"
	xrayctl off "$inner"
	xrayctl on "$inner"
	finish_target
	wait_for prints 10 calls probe
	wait_for prints '' collector_pids
}
check a_container_is_switched_on

a_container_that_cannot_see_the_library_is_refused() {
	start_contained "$(dirname "$(realpath "$PRELOAD")")"
	pid=$inner expect_refusal 'cannot see .*install -D'
	# The step that the message gives.
	grep -o 'install -D .*' stderr | sh
	pid=$inner start_recording
	finish_target
	wait "$recorder"
	expect_calls probe 10
}
check a_container_that_cannot_see_the_library_is_refused

# --- Refusals

a_thread_that_is_never_safe_is_refused() {
	build_target "${@:3}"
	start_target "$1"
	expect_refusal "no thread was where it could safely load a library: .*$2.*LD_PRELOAD"
	finish_target
	expect_no_match said EINTR
}
check a_thread_that_is_never_safe_is_refused callback 'callback from libc'
check a_thread_that_is_never_safe_is_refused handler 'signal handler'
check a_thread_that_is_never_safe_is_refused vectors 'own allocator' -DOWN_MALLOC

a_build_is_refused() {
	build_target "${@:2}"
	start_target read
	expect_refusal "$1"
	finish_target
}
check a_build_is_refused 'statically linked' -static -fnoxray-link-deps
check a_build_is_refused 'no sleds' -fno-xray-instrument

a_stopped_or_debugged_process_is_refused() {
	local tracer

	need strace
	build_target
	start_target read
	kill -STOP "$pid"
	wait_for grep -q '^State:.T' "/proc/$pid/status"
	expect_refusal 'it is stopped'
	kill -CONT "$pid"
	strace -qq -o /dev/null -p "$pid" {to_program}>&- &
	tracer=$!
	wait_for grep -q "^TracerPid:.$tracer" "/proc/$pid/status"
	expect_refusal "process $tracer is tracing it"
	kill "$tracer"
	wait "$tracer" || true
	finish_target
}
check a_stopped_or_debugged_process_is_refused

may_read_filters() {
	((EUID == 0)) && grep -q '^Seccomp:.0' /proc/self/status &&
		grep -q '^ *0 *0 4294967295' /proc/self/uid_map
}

a_seccomp_filter_that_could_kill_is_refused() {
	local ftruncate=77 reason='only root on the host may read'

	[[ $CPU != aarch64 ]] || ftruncate=46
	! may_read_filters || reason='for calling ftruncate'
	build_target
	start_target read "$ftruncate"
	expect_refusal "seccomp filter.*$reason"
	finish_target
}
check a_seccomp_filter_that_could_kill_is_refused

a_harmless_seccomp_filter_is_accepted() {
	local reboot=169

	[[ $CPU != aarch64 ]] || reboot=142
	may_read_filters || skip "needs root"
	build_target
	start_target read "$reboot"
	xrayctl on "$pid"
	finish_target
	collected
	expect_calls probe 10
}
check a_harmless_seccomp_filter_is_accepted

a_failure_in_the_process_is_reported_and_can_be_retried() {
	local limit

	build_target
	start_target read
	limit=$(ulimit -n)
	prlimit --pid "$pid" --nofile=3:
	expect_refusal 'Too many open files'
	prlimit --pid "$pid" --nofile="$limit:" --fsize=0:
	expect_status 1 xrayctl on "$pid"
	expect_match stderr 'cannot make a segment in .*File too large'
	prlimit --pid "$pid" --fsize=unlimited:
	xrayctl on "$pid"
	finish_target
	collected
	expect_calls probe 10
}
check a_failure_in_the_process_is_reported_and_can_be_retried

wrong_usage_is_refused() {
	expect_status 2 xrayctl record -p 1 -- true
	expect_status 2 xrayctl record --for 1s -- true
	expect_status 2 xrayctl record -p 1 --for 0s
	expect_status 2 xrayctl record -p one
	expect_status 1 xrayctl record -p 2147483647
	expect_match stderr 'no process 2147483647'
}
check wrong_usage_is_refused

# --- Other users

# start_as USER_WORDS...: the scripted tracee.
start_as() {
	start "$@" ./scripted_tracee
	ask pid
}

a_user_attaches_to_their_own_process_only() {
	open_to_all
	[[ ! -e /proc/sys/kernel/yama ]] || skip "Yama may refuse the user"
	start_as "${as_alice[@]}"
	expect_status 1 "${as_bob[@]}" xrayctl record -p "$pid" -o bob
	expect_match stderr 'another user.*sudo'
	"${as_alice[@]}" xrayctl on "$pid" {to_program}>&-
	ask alpha 3
	finish
	collected
	expect_calls alpha 3
}
check a_user_attaches_to_their_own_process_only

# A server that has dropped root is not dumpable, so xrayctl patches it, and not its worker.
root_records_a_process_of_another_user() {
	open_to_all
	need_ptrace 0
	start_as "${as_alice[@]}"
	ask "$1"
	start_recording
	ask alpha 3
	stop_recording
	expect_eq "$(status_of "$pid" .state)" off
	TRACE=$OUT/$alice expect_calls alpha 3
	finish
	start_xrayd
	collected
}
check root_records_a_process_of_another_user pid
check root_records_a_process_of_another_user undumpable

a_set_user_id_program_is_refused() {
	open_to_all
	chown "$bob" scripted_tracee
	chmod u+s scripted_tracee
	start_as "${as_alice[@]}"
	grep -q "^Uid:.$alice.$bob" "/proc/$pid/status" || skip "set-user-ID has no effect here"
	expect_refusal set-user-ID
	finish
}
check a_set_user_id_program_is_refused

a_library_that_the_process_may_not_read_is_reported() {
	open_to_all
	need_ptrace 0
	chmod 600 "$PRELOAD"
	start_as "${as_alice[@]}"
	expect_refusal 'Permission denied; install xrayd where'
	finish
}
check a_library_that_the_process_may_not_read_is_reported

# Only a new process can be a wrapper that is about to exec the program with the library.
an_old_process_is_searched_for_a_segment_only_once() {
	need strace
	build_target
	start_target read
	sleep 1
	expect_status 1 strace -o calls -e trace=clock_nanosleep xrayctl flush "$pid"
	expect_match stderr 'does not have the library'
	expect_no_match calls nanosleep
	finish
}
check an_old_process_is_searched_for_a_segment_only_once
