#!/bin/bash
# Kills xrayctl, or signals the program, at each step of attaching.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/points.sh
. "$SOURCE_DIR/tests/points.sh"
# shellcheck source=tests/attach.sh
. "$SOURCE_DIR/tests/attach.sh"

steps=(seized interrupted stopped written redirected masked running returned unmasked restored)

# pause_xrayctl_at STEP: its pid is $paused_pid.
pause_xrayctl_at() {
	arm "attach-$1"
	xrayctl on "$pid" --only probe >/dev/null 2>>xrayctl.log {to_program}>&- &
	reached "attach-$1"
}

is_released() {
	! grep -q '^TracerPid:.[1-9]' /proc/"$pid"/task/*/status
}

the_thread_gets_home_when_xrayctl_is_killed_in() {
	local step failures

	build_target "${@:2}"
	start_xrayd
	for step in "${steps[@]}"; do
		start_target "$1"
		[[ $1 != @(epoll_wait|read) ]] || wait_for is_asleep
		pause_xrayctl_at "$step"
		kill -KILL "$paused_pid"
		wait "$paused_pid" || true
		resume "attach-$step"
		wait_for is_released
		xrayctl on "$pid" --only probe >/dev/null 2>>xrayctl.log
		finish_target
		# The one EINTR that the manual admits to.
		[[ $1-$step == epoll_wait-@(interrupted|asking|followed) ]] && failures=1 || failures=0
		expect_eq "$(grep -c EINTR said || true)" "$failures"
		wait_for no_segments
		expect_calls probe 10
		rm "$OUT"/*
	done
	stop_xrayd
}
activities=(vectors nanosleep epoll_wait)
[[ $CPU != aarch64 ]] || activities+=(sleeping-vectors)
[[ ! -v XR_STRESS ]] || activities+=(malloc dlopen handlers read futex beside-dlopen)
for activity in "${activities[@]}"; do
	check the_thread_gets_home_when_xrayctl_is_killed_in "$activity"
done
[[ ! -v XR_STRESS ]] || check the_thread_gets_home_when_xrayctl_is_killed_in own-malloc -DOWN_MALLOC

# the_thread_gets_home_from_the_steps_of_a_restart ACTIVITY STEP...
the_thread_gets_home_from_the_steps_of_a_restart() {
	steps=("${@:2}")
	the_thread_gets_home_when_xrayctl_is_killed_in "$1"
}
if [[ $CPU == aarch64 ]]; then
	check the_thread_gets_home_from_the_steps_of_a_restart read repeating repeated followed
	check the_thread_gets_home_from_the_steps_of_a_restart epoll_wait asking followed
fi

# --- A thread that moves on between our look at /proc and its stop. See moving_waiter.c.

# start_moving_waiter FIRST_WAIT
start_moving_waiter() {
	need_ptrace 1
	build moving_waiter.c
	start_xrayd
	start ./moving_waiter "$1"
	answer
	wait_for is_asleep
}

# expect_waiter_to_say WORDS: once it has been attached to, and has got an event.
expect_waiter_to_say() {
	wait "$paused_pid"
	tell event
	finish_target
	expect_eq "$(xargs <said)" "$1"
	collected
}

# expect_waiter_to_answer LINE: after a stop that was of no use to xrayctl, whose time may now be up.
expect_waiter_to_answer() {
	answer
	expect_eq "$REPLY" "$1"
	wait "$paused_pid" || expect_match xrayctl.log 'no thread was where'
	tell event
	finish_target
	collected
}

move_waiter_before_the_stop() {
	pause_xrayctl_at interrupting
	ask move
	wait_for is_asleep
}

a_call_is_restarted_with_its_own_first_argument() {
	start_moving_waiter same-frame
	move_waiter_before_the_stop
	resume attach-interrupting
	expect_waiter_to_say 'event on the second'
}
check a_call_is_restarted_with_its_own_first_argument

# AArch64 does not say whether such a call or a signal handler has just returned.
a_call_from_a_frame_that_we_have_not_seen_fails_once_at_most() {
	local failure=

	[[ $CPU != aarch64 ]] || failure='EINTR '
	start_moving_waiter other-frame
	move_waiter_before_the_stop
	resume attach-interrupting
	expect_waiter_to_say "${failure}event on the second"
}
check a_call_from_a_frame_that_we_have_not_seen_fails_once_at_most

# The second signal stops the thread exactly at the return from the first one's handler.
a_call_that_a_handler_has_interrupted_is_not_restarted() {
	start_moving_waiter handler
	kill -USR1 "$pid"
	answer
	wait_for is_asleep
	pause_xrayctl_at interrupting
	kill -WINCH "$pid"
	ask move
	wait_for grep -q '^State:.t' "/proc/$pid/status"
	resume attach-interrupting
	expect_waiter_to_answer EINTR
}
check a_call_that_a_handler_has_interrupted_is_not_restarted

# Programs that make system calls without libc are in their own code there, which is a safe point.
a_signal_interrupts_a_call_that_is_no_known_wait() {
	start_moving_waiter before-flock
	move_waiter_before_the_stop
	arm attach-stopped
	resume attach-interrupting
	reached attach-stopped
	kill -USR2 "$pid"
	resume attach-stopped
	expect_waiter_to_answer 'flock: EINTR'
}
[[ $CPU != aarch64 ]] || check a_signal_interrupts_a_call_that_is_no_known_wait

# A sleep of 8 s that began again would last 10 s or more.
a_sleep_goes_on_for_the_time_that_is_left_if_xrayctl_gets() {
	build_target
	start_xrayd
	start_target long-sleep
	sleep 2
	pause_xrayctl_at masked
	kill -"$1" "$paused_pid"
	resume attach-masked
	wait "$paused_pid" || [[ $1 == KILL ]]
	finish_target
	expect_match said '^slept [89]$'
	stop_xrayd
}
if [[ $CPU == aarch64 || -v XR_STRESS ]]; then
	check a_sleep_goes_on_for_the_time_that_is_left_if_xrayctl_gets CONT
	check a_sleep_goes_on_for_the_time_that_is_left_if_xrayctl_gets KILL
fi

# a_signal_during_the_pause_has_its_usual_effect ACTIVITY SIGNAL EXPECTED_OUTPUT
a_signal_during_the_pause_has_its_usual_effect() {
	local step

	build_target
	start_xrayd
	for step in stopped masked returned; do
		start_target "$1"
		wait_for is_asleep
		pause_xrayctl_at "$step"
		kill -"$2" "$pid"
		resume "attach-$step"
		wait "$paused_pid"
		finish_target
		expect_eq "$(xargs <said)" "$3"
	done
	collected
}
check a_signal_during_the_pause_has_its_usual_effect read USR1 'handled EINTR'
check a_signal_during_the_pause_has_its_usual_effect read HUP handled
check a_signal_during_the_pause_has_its_usual_effect epoll_wait HUP 'handled EINTR'
check a_signal_during_the_pause_has_its_usual_effect epoll_wait WINCH ''

# Leaves the target stopped inside the stub, after xrayctl has given up.
stop_target_while_attaching() {
	build_target
	start_xrayd
	start_target read
	wait_for is_asleep
	pause_xrayctl_at masked
	kill -STOP "$pid"
	resume attach-masked
	expect_status 1 wait "$paused_pid"
}

a_process_that_is_stopped_meanwhile_finishes_later() {
	stop_target_while_attaching
	expect_match xrayctl.log 'will finish by itself'
	kill -CONT "$pid"
	xrayctl on "$pid"
	finish_target
	expect_no_match said EINTR
	collected
	expect_calls probe 10
}
check a_process_that_is_stopped_meanwhile_finishes_later

a_process_that_is_killed_meanwhile_is_reported() {
	build_target
	start_target read
	pause_xrayctl_at written
	kill -KILL "$pid"
	resume attach-written
	expect_status 1 wait "$paused_pid"
	expect_match xrayctl.log 'it has ended'
	finish 137
}
check a_process_that_is_killed_meanwhile_is_reported

# Seccomp filters are checked against a list, which has to be complete and in the manual. A stop lets
# strace take xrayctl's place while the thread is in the stub.
the_thread_makes_only_the_listed_system_calls() {
	local tracer name

	need strace
	stop_target_while_attaching
	strace -qq -o calls -e signal=none -p "$pid" {to_program}>&- &
	tracer=$!
	wait_for grep -q "^TracerPid:.$tracer" "/proc/$pid/status"
	kill -CONT "$pid"
	wait_for grep -q '^read([0-9]*, $' calls
	kill "$tracer"
	wait "$tracer" || true
	finish_target
	collected
	expect_match calls '^rename'
	grep -o '^[a-z0-9_]*' calls | sort -u | while read -r name; do
		expect_match "$SOURCE_DIR/src/tracee/$CPU/cpu.c" "XR_SYSCALL\($name\)"
	done
	grep -oP 'XR_SYSCALL\(\K\w+' "$SOURCE_DIR/src/tracee/$CPU/cpu.c" | while read -r name; do
		expect_match "$SOURCE_DIR/man/xrayctl-record.1" "\\b${name}[,.]"
	done
}
check the_thread_makes_only_the_listed_system_calls

# No module of an attached process binds to our __cxa_finalize by itself.
dlclose_waits_for_a_stopped_patcher_of_a_library_loaded() {
	local client

	need_ptrace 0
	build switched.c
	build switched.c -DPLUGIN -fPIC -shared -o libplugin.so
	start_xrayd
	start ./switched
	ask live
	[[ $1 != before ]] || ask load
	xrayctl on "$pid" --only probe
	[[ $1 == before ]] || ask load
	arm half-switched
	xrayctl on "$pid" {to_program}>&- &
	client=$!
	reached half-switched
	kill -STOP "$paused_pid" || true
	ask unload
	expect_no_match <(cat "/proc/$paused_pid/status" 2>/dev/null || true) '^State:.*stopped'
	resume half-switched
	wait "$client"
	expect_consistent_end
}
check dlclose_waits_for_a_stopped_patcher_of_a_library_loaded before
check dlclose_waits_for_a_stopped_patcher_of_a_library_loaded after

a_thread_that_is_cancelled_while_it_loads_the_library_finishes_first() {
	local xrayctl

	build cancels_reader.c
	start_xrayd
	start ./cancels_reader
	ask ready
	arm load-chosen
	xrayctl on "$pid" &
	xrayctl=$!
	reached load-chosen
	ask cancel
	resume load-chosen
	wait "$xrayctl"
	finish
	collected
}
check a_thread_that_is_cancelled_while_it_loads_the_library_finishes_first
