#!/usr/bin/env bash
# waits=on records blocking library calls, and harms none of them.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/attach.sh
. "$SOURCE_DIR/tests/attach.sh"

calls_are_unharmed_when_built_with() {
	[[ $* != *lld* ]] || need ld.lld
	[[ $* != *mold* ]] || need ld.mold
	build blocking_calls.c "$@"
	./blocking_calls
	xrayctl record --waits -- ./blocking_calls
	expect_calls poll 2 read 2 getnameinfo 1 syscall 1 open 1 pthread_cond_timedwait 1 pause 1
	expect_eq "$(fact pause unfinished_calls) $(fact pthread_cond_wait unfinished_calls)" "1 1"
	# No lock was contended. But glibc takes it that a mutex has waiters after a condition wait.
	expect_calls pthread_mutex_lock 0 pthread_mutex_unlock 1
	expect_eq "$(report '[.functions[].name | select(test("rwlock|sem_|signal"))] | join(" ")')" ""
}
check calls_are_unharmed_when_built_with -Wl,-z,lazy
check calls_are_unharmed_when_built_with -Wl,-z,now,-z,relro -D_FORTIFY_SOURCE=2 -fexceptions
check calls_are_unharmed_when_built_with -fno-pie -no-pie -fuse-ld=lld
check calls_are_unharmed_when_built_with -Wl,-z,lazy -fuse-ld=mold

calls_without_a_plt_are_recorded_unless_the_address_is_taken() {
	build blocking_calls.c -fno-plt -O0
	xrayctl record --waits -- ./blocking_calls
	expect_calls poll 2 getnameinfo 1
	xrayctl info >described
	expect_match described 'misses calls of functions whose address the executable takes: .*fdatasync'
}
check calls_without_a_plt_are_recorded_unless_the_address_is_taken

another_preload_still_wraps_the_call() {
	build blocking_calls.c
	compile "$CLANG" -D_GNU_SOURCE -shared -fPIC -o wrapper.so "$SOURCE_DIR/tests/programs/poll_wrapper.c"
	for order in "$PWD/wrapper.so:$PRELOAD" "$PRELOAD:$PWD/wrapper.so"; do
		rm -rf "$OUT"
		XRAYD_OPTIONS=waits=on LD_PRELOAD=$order ./blocking_calls >stdout
		expect_eq "$(grep -c wrapped stdout)" 2
		expect_calls poll 2
	done
}
check another_preload_still_wraps_the_call

it_works_with_hooks() {
	compile "$CLANG" -O2 -pthread -D_GNU_SOURCE -finstrument-functions -o hooked "$SOURCE_DIR/tests/programs/blocking_calls.c"
	xrayctl record --waits -- ./hooked
	expect_calls poll 2 errno_is_kept 2
	expect "$(fact errno_is_kept total_ns) > $(fact poll total_ns)"
}
check it_works_with_hooks

the_flag_needs_no_value() {
	build poller.c
	xrayctl record --waits ./poller <<<nap
	expect_calls poll 1
	rm -r "$OUT"
	XRAYD_OPTIONS=waits=on xrayctl record --waits off ./poller <<<nap
	expect_calls poll 0 request 1
	expect_status 2 xrayctl record --waits=sometimes ./poller
}
check the_flag_needs_no_value

# expect_redirected yes|no: after one more request.
expect_redirected() {
	ask request 1
	expect_eq "$REPLY" "$1"
}

it_is_switched_on_and_off_later() {
	build poller.c "$@"
	start traced ./poller
	expect_redirected no
	for _ in 1 2; do
		xrayctl on --waits "$pid"
		expect_redirected yes
		xrayctl on "$pid"
		expect_redirected no
		xrayctl on --waits --only request "$pid"
		expect_redirected yes
		xrayctl off "$pid"
		expect_redirected no
	done
	finish
	expect_calls poll 4 request 7
}
check it_is_switched_on_and_off_later -Wl,-z,lazy
check it_is_switched_on_and_off_later -Wl,-z,now,-z,relro

on_keeps_the_startup_option_unless_told() {
	build poller.c
	XRAYD_OPTIONS="start=off waits=on" start traced ./poller
	expect_redirected no
	xrayctl on "$pid"
	expect_redirected yes
	xrayctl on --waits=off "$pid"
	expect_redirected no
	finish
	expect_calls poll 1 request 2
}
check on_keeps_the_startup_option_unless_told

it_works_after_attaching() {
	need_ptrace 0
	build poller.c
	start_xrayd
	start ./poller
	expect_redirected no
	xrayctl on --waits "$pid"
	expect_redirected yes
	xrayctl off "$pid"
	expect_redirected no
	xrayctl record -p "$pid" --waits --out recorded {to_program}>&- &
	wait_for prints on status_of "$pid" .state
	expect_redirected yes
	finish
	wait $!
	collected
	expect_calls poll 1
	TRACE=recorded expect_calls poll 1
}
check it_works_after_attaching

switching_is_safe_under_threads_and_dlclose() {
	printf '#include <unistd.h>\nvoid nap(void) { usleep(1); }\n' >nap.c
	compile "$CLANG" -shared -fPIC -Wl,-z,now -o libnap.so nap.c
	build poller.c
	start traced ./poller ./libnap.so
	ask churn
	for _ in {1..15}; do
		xrayctl on --waits "$pid"
		xrayctl off "$pid"
	done
	finish
	expect "$(calls poll) > 0 && $(calls usleep) > 0 && $(info .lost_events) == 0"
}
check switching_is_safe_under_threads_and_dlclose

skip_names_library_calls_too() {
	build blocking_calls.c
	xrayctl record --waits --skip poll --only errno_is_kept -- ./blocking_calls 2>stderr
	expect_no_match stderr 'matches no function'
	expect_calls poll 0 read 2 errno_is_kept 2 main 0
}
check skip_names_library_calls_too

top_names_library_calls() {
	build_plugin nap
	build poller.c
	XRAYD_OPTIONS=waits=on start traced ./poller ./libnap.so
	ask churn
	xrayctl top "$pid" -n 1 -d 300ms >stdout
	finish
	collected
	expect_match stdout ' poll$'
}
check top_names_library_calls

plugins_that_reuse_an_address_are_unharmed() {
	build dlopen_reuse.c -Wl,-rpath,\$ORIGIN
	for name in plugin_a plugin_b; do
		build dlopen_reuse.c -fPIC -shared -DPLUGIN=$name -o lib$name.so
	done
	xrayctl record --waits -- ./dlopen_reuse
	expect_calls use_plugin 2 plugin_a 100 plugin_b 200
}
check plugins_that_reuse_an_address_are_unharmed

a_slow_library_call_triggers_a_snapshot() {
	build poller.c
	XRAYD_OPTIONS="waits=on mode=flight trigger=poll@40ms" start traced ./poller
	ask nap
	wait_for prints 1 calls poll
	expect_eq "$(report '.triggers[0].function')" poll
	finish
	expect_empty program.log
}
check a_slow_library_call_triggers_a_snapshot

the_budget_mutes_a_hot_library_call() {
	build poller.c
	XRAYD_OPTIONS="waits=on only=poll budget=0.5%" start traced ./poller
	ask request 300000
	finish
	expect_eq "$(fact poll partial)" true
	expect "$(calls poll) < 300000"
}
check the_budget_mutes_a_hot_library_call
