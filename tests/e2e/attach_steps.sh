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
	local step

	build_target "${@:2}"
	start_xrayd
	for step in "${steps[@]}"; do
		start_target "$1"
		[[ $1 != epoll_wait ]] || wait_for is_asleep
		pause_xrayctl_at "$step"
		kill -KILL "$paused_pid"
		wait "$paused_pid" || true
		resume "attach-$step"
		wait_for is_released
		xrayctl on "$pid" --only probe >/dev/null 2>>xrayctl.log
		finish_target
		# The one EINTR that the manual admits to.
		expect_eq "$(grep -c EINTR said || true)" "$([[ $1-$step == epoll_wait-interrupted ]] && echo 1 || echo 0)"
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
