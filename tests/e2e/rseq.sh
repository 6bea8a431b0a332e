#!/usr/bin/env bash
# Events where glibc registers no restartable sequences: on the slow path, and with rseq=own.
. "$(dirname "$0")/../lib.sh"

export GLIBC_TUNABLES=glibc.pthread.rseq=0

warnings() {
	report '.warnings | join("\n")'
}

without_rseq_calls_are_counted() {
	CLANG=$1 build threads.c
	traced ./threads
	expect_calls work 300000
	expect_match <(warnings) 'two system calls; rseq=own'
}
for clang in "${CLANGS[@]}"; do
	check without_rseq_calls_are_counted "$clang"
done

without_rseq_a_handlers_calls_are_counted_or_lost() {
	printf '[never]\nfun:main\nfun:on_alarm\n' >attributes
	build signal_storm.c -fxray-attr-list=attributes
	traced ./signal_storm
	expect_eq "$(calls work)" 200000
	expect_emitted 400400
}
check without_rseq_a_handlers_calls_are_counted_or_lost

without_rseq_tracing_goes_on_after_siglongjmp() {
	build signal_longjmp.c
	traced ./signal_longjmp
	expect_eq "$(calls afterwards)" 1000
}
check without_rseq_tracing_goes_on_after_siglongjmp

without_rseq_every_register_is_kept() {
	build registers.c
	[[ $CPU != x86_64 ]] || grep -qw avx /proc/cpuinfo || skip "needs AVX"
	traced ./registers
	expect_calls returns 20000
}
check without_rseq_every_register_is_kept

# count_calls SYSTEM_CALL COMMAND...: in the traced program, whose collector is xrayd.
count_calls() {
	need strace
	start_xrayd
	expect_status 0 strace -f -qq -o calls.log -e "trace=$1" -E "LD_PRELOAD=$PRELOAD" "${@:2}"
	collected
	count=$(awk -v call="$1(" 'index($0, call) { count++ } END { print count + 0 }' calls.log)
}

with_its_own_rseq_an_event_makes_no_system_call() {
	build threads.c
	XRAYD_OPTIONS=rseq=own count_calls rt_sigprocmask ./threads 3 10000
	expect_calls work 30000
	expect "$count < 1000"
	expect_no_match <(warnings) 'restartable'
}
check with_its_own_rseq_an_event_makes_no_system_call

without_the_option_the_library_does_not_register() {
	build threads.c
	count_calls rseq ./threads 3 10
	expect_eq "$count" 0
}
check without_the_option_the_library_does_not_register

with_its_own_rseq_a_handlers_calls_are_exact() {
	build signal_storm.c
	XRAYD_OPTIONS=rseq=own traced ./signal_storm
	expect_calls work 200000 in_handler 200
}
check with_its_own_rseq_a_handlers_calls_are_exact

with_glibcs_rseq_the_option_changes_nothing() {
	build threads.c
	GLIBC_TUNABLES='' XRAYD_OPTIONS=rseq=own traced ./threads
	expect_calls work 300000
	expect_no_match <(warnings) 'restartable'
}
check with_glibcs_rseq_the_option_changes_nothing

a_program_that_registered_first_keeps_its_rseq() {
	build own_rseq.c
	XRAYD_OPTIONS=rseq=own traced ./own_rseq first
	expect_calls work 1000
	expect_match <(warnings) 'could not register restartable sequences'
}
check a_program_that_registered_first_keeps_its_rseq

our_rseq_is_registered_after() {
	build own_rseq.c
	XRAYD_OPTIONS=rseq=own traced ./own_rseq "$1"
	expect_calls work "$2"
	expect_no_match <(warnings) 'restartable'
}
check our_rseq_is_registered_after vfork 1001
check our_rseq_is_registered_after fork 1001
