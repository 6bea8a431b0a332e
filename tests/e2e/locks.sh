#!/usr/bin/env bash
# With waits=on, the reading commands say which lock a call waited for, and who held it.
. "$(dirname "$0")/../lib.sh"

# record_scene SCENE [FLAG...]: sets $holder.
record_scene() {
	build contention.c -g
	xrayctl record --waits "${@:2}" -- ./contention "$1" >tids
	read -r holder <tids
}

# lock JQ_FILTER [FLAG...]: of the slowest request.
lock() {
	xrayctl slowest request --json "${@:2}" | query ".slowest[0].lock | $1"
}

# slowest_names_the_holder SCENE NAME PATH
slowest_names_the_holder() {
	record_scene "$1"
	xrayctl slowest request >stdout
	expect_match stdout "cause: waited [0-9.]+ m?s for $2, held (for [0-9a-z. ]+ )?by thread $holder in $3 > sync_disk > usleep"
	expect "$(lock .held_ns) >= 200000000 && $(lock .held_ns) <= $(lock .wait_ns)"
}
for scene in mutex robust recursive inheriting; do
	check slowest_names_the_holder $scene cache_lock write_back
done
check slowest_names_the_holder member 'cache\.shards\[2\]\.lock' write_back
check slowest_names_the_holder heap 'mutex 0x[0-9a-f]+' write_back
check slowest_names_the_holder writer table_lock use_table
# glibc records no holder here, and the reader that unlocks first is not the one to blame. Its time
# must not be taken from the other reader's, since both held the lock.
check slowest_names_the_holder reader table_lock use_table

what_a_thread_did_before_it_took_the_lock_is_not_blamed() {
	record_scene latecomer
	expect_match <(lock .text) 'held for up to .* by thread [0-9]+, which unlocked it in glance'
	expect "$(lock .others_held_ns) >= 600000000"
}
check what_a_thread_did_before_it_took_the_lock_is_not_blamed

slowest_names_the_thread_that_signalled() {
	record_scene condition
	xrayctl slowest request >stdout
	expect_match stdout "cause: waited .* for condition job_done, signalled by thread $holder, which was in run_job > sync_disk > usleep"
}
check slowest_names_the_thread_that_signalled

the_standard_library_is_seen() {
	build contention.cpp -g -std=c++17
	xrayctl record --waits -- ./contention "$1"
	expect_eq "$(lock '.name + " " + .holder_stack[-1]')" "store::cache.$2 nanosleep"
}
check the_standard_library_is_seen mutex 'stripes[1]'
check the_standard_library_is_seen shared index
check the_standard_library_is_seen condition filled

a_member_without_debug_information_is_an_offset() {
	build contention.c
	xrayctl record --waits -- ./contention member
	expect_eq "$(lock .name)" cache+0x70
}
check a_member_without_debug_information_is_an_offset

the_holder_is_found_when_recorded_with() {
	record_scene mutex "$@"
	expect_eq "$(lock '[.name, .holder_tid, .exact, .holder_stack[-1]] | join(" ")')" "cache_lock $holder true usleep"
}
check the_holder_is_found_when_recorded_with --mode flight --trigger request@100ms
check the_holder_is_found_when_recorded_with --min-duration 10ms
check the_holder_is_found_when_recorded_with --budget 5%

the_holder_is_found_outside_the_selection() {
	record_scene mutex
	expect_eq "$(lock '.holder_stack | join(" ")' --thread "$(info '.processes[0].pid')" --under request)" \
		'write_back sync_disk usleep'
}
check the_holder_is_found_outside_the_selection

without_unlocks_it_says_what_it_does_not_know() {
	record_scene mutex --skip pthread_mutex_unlock
	expect_match <(lock .text) "no unlock was seen, but it was held at first by thread $holder"
	expect_eq "$(lock .exact)" false
}
check without_unlocks_it_says_what_it_does_not_know

the_table_has_the_stacks_of_waiters_and_holders() {
	record_scene mutex
	xrayctl locks --json >json
	expect_eq "$(query '[.locks[] | .name, .waits, .waiters[].stack, .holders[].stack] | tojson' <json)" \
		'["cache_lock",1,["main","request"],["background","write_back"]]'
	expect_eq "$(query '.locks[0] | .holders[0].wait_ns + .waking_ns' <json)" "$(fact pthread_mutex_lock total_ns)"
	xrayctl locks >stdout
	expect_match stdout 'mutex +cache_lock$'
	expect_match stdout 'until an unlock in background > write_back$'
}
check the_table_has_the_stacks_of_waiters_and_holders

# A thread can be preempted at any one tail call, so this makes many.
an_unlock_by_a_tail_call_belongs_to_its_function() {
	cat >tail.c <<-'END'
		#include <pthread.h>
		#include <unistd.h>
		pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
		__attribute__((noinline)) void hold(void) { pthread_mutex_lock(&lock); usleep(1000); pthread_mutex_unlock(&lock); }
		void *run(void *p) { for (int i = 0; i < 50; i++) { hold(); usleep(10); } return p; }
		int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); run(0); return pthread_join(t, 0); }
	END
	build tail.c
	xrayctl record --waits -- ./tail
	expect_eq "$(xrayctl locks --json | query '.locks[0].holders | max_by(.waits).stack[-1]')" hold
}
check an_unlock_by_a_tail_call_belongs_to_its_function

the_table_asks_for_the_option() {
	record_scene mutex --waits=off
	expect_status 1 xrayctl locks
	expect_match stderr 'only with --waits'
}
check the_table_asks_for_the_option

a_wait_that_never_ends_is_listed() {
	cat >stuck.c <<-'END'
		#include <pthread.h>
		#include <unistd.h>
		pthread_mutex_t stuck = PTHREAD_MUTEX_INITIALIZER;
		int main(void) { pthread_mutex_lock(&stuck); alarm(1); return pthread_mutex_lock(&stuck); }
	END
	build stuck.c
	expect_status 142 xrayctl record --waits -- ./stuck
	xrayctl locks >stdout
	expect_match stdout 'stuck +\[1 still waiting\]'
}
check a_wait_that_never_ends_is_listed

llvm_xray_reads_the_trace() {
	need llvm-xray-19
	record_scene mutex
	llvm-xray-19 convert -f yaml "$(trace_files)" >converted
	expect_match converted "args: \[ [0-9]+, $holder \]"
	llvm-xray-19 account "$(trace_files)" >/dev/null
}
check llvm_xray_reads_the_trace
