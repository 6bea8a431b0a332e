#!/usr/bin/env bash
# A traced program cannot tell that the library is there.
. "$(dirname "$0")/../lib.sh"

the_exports_are_those_of_the_version_script() {
	diff <(nm -D --defined-only "$PRELOAD" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u) \
		<(cpp -P "$SOURCE_DIR/src/preload/libxraypreload.map" | grep -oP '\w+(?=;)' | sort -u)
}
check the_exports_are_those_of_the_version_script

the_library_links_only_libc() {
	expect_eq "$(objdump -p "$PRELOAD" | awk '$1 == "NEEDED" && $2 !~ /^ld-linux/ { print $2 }')" libc.so.6
	expect_match <(objdump -p "$PRELOAD" | grep -A1 STACK) 'flags rw-'
}
check the_library_links_only_libc

describe_tracee() {
	start "$@" ./scripted_tracee
	ask park 10
	ask fork 10
	ask alpha 100000
	find "/proc/$pid/fd" -mindepth 1 -printf '%f\n'
	grep -E '^(Threads|SigIgn|Umask):' "/proc/$pid/status"
	grep -h SigBlk "/proc/$pid/task/"*/status
	echo "children: $(children "$pid")"
	finish
}

under_xrayd_the_threads_descriptors_and_children_are_the_programs_own() {
	build_scripted_tracee
	start_xrayd
	describe_tracee >untraced
	describe_tracee traced >preloaded
	diff untraced preloaded
	collected
	expect_calls alpha 100000 beta 20
}
check under_xrayd_the_threads_descriptors_and_children_are_the_programs_own

the_private_collector_holds_no_pipe_open() {
	build_scripted_tracee
	start traced sh -c 'exec ./scripted_tracee 7>&1'
	ask alpha 1
	xrayctl flush "$pid"
	expect_calls alpha 1
	for collector in $(collector_pids); do
		expect_no_match <(ls -l "/proc/$collector/fd") "$(readlink "/proc/$pid/fd/7" | tr '[]' ..)"
	done
	[[ -v collector ]]
	finish
}
check the_private_collector_holds_no_pipe_open

events_make_no_system_calls() {
	need strace
	build_scripted_tracee
	start_xrayd
	for calls in 1 500000; do
		echo alpha $calls | strace -qq -o strace.$calls traced ./scripted_tracee >/dev/null
	done
	collected
	expect_calls alpha 500001
	note "$(($(wc -l <strace.500000) - $(wc -l <strace.1))) system calls for a million events"
	expect "$(wc -l <strace.500000) - $(wc -l <strace.1) < 5000" # a few for each block of 2,000
}
check events_make_no_system_calls

many_threads_are_counted() {
	CLANG=$4 build threads.c
	traced ./threads "$1" "$2" "$3"
	expect_calls work $(($1 * $2 * $3))
}
for clang in "${CLANGS[@]}"; do
	check many_threads_are_counted 4 3 2500 "$clang"
	check many_threads_are_counted 1000 100 1 "$clang"
done

more_threads_than_blocks_are_counted_or_lost() {
	build threads.c
	XRAYD_OPTIONS=buffer=1M traced ./threads 300 100
	expect_emitted 60000
}
check more_threads_than_blocks_are_counted_or_lost

a_daemon_is_followed_after_its_parent_has_gone() {
	CLANG=$2 build_scripted_tracee
	use_collector "$1"
	start "${tracer[@]}" ./scripted_tracee
	ask alpha 10
	ask daemon
	ask pause 300
	ask beta 20
	ask pid
	finish
	wait_for ended "$REPLY"
	collected
	expect_calls alpha 10 beta 20
}
for clang in "${CLANGS[@]}"; do
	check a_daemon_is_followed_after_its_parent_has_gone private "$clang"
done
check a_daemon_is_followed_after_its_parent_has_gone xrayd clang
check a_daemon_is_followed_after_its_parent_has_gone record clang

the_first_process_of_a_container_waits_for_its_own_children() {
	build wait_loop.c
	unshare --pid --fork --mount-proc traced ./wait_loop
	expect_calls main 1 in_child 5
	# Its collector went down with it. The next one clears up, and writes nothing twice.
	start_xrayd
	collected
	expect_calls main 1 in_child 5
}
MOUNTS=1 check the_first_process_of_a_container_waits_for_its_own_children

a_debugger_can_stop_and_step() {
	need gdb
	CLANG=$1 build_scripted_tracee -g
	printf 'alpha 100\nnest 3\nalpha 100\n' >commands
	expect_status 0 gdb -q -nx -batch -ex 'set exec-wrapper traced' -ex 'break *nest' \
		-ex 'run <commands' -ex 'stepi 12' -ex backtrace -ex delete -ex continue ./scripted_tracee
	expect_match stdout 'in main '
	expect_match stdout 'exited normally'
	expect_calls alpha 200
}

a_debugger_can_attach() {
	need gdb
	need_root
	CLANG=$1 build_scripted_tracee
	start traced ./scripted_tracee
	ask alpha 1
	gdb -q -nx -batch -ex 'break *nest' -ex 'shell touch attached' -ex continue -ex 'stepi 12' \
		-ex detach -p "$pid" >gdb.log 2>&1 &
	wait_for test -e attached
	ask nest 3
	wait $!
	finish
	expect_calls alpha 1 nest 3
}

an_AddressSanitizer_build_is_counted() {
	local CLANG=$1

	build scripted_tracee.c -fsanitize=address -c -o scripted_tracee.o
	"$CLANG" -fsanitize=address scripted_tracee.o -o scripted_tracee
	# Older runtimes crash by themselves where the kernel randomises many address bits.
	printf '%s\n' 'alpha 50000' 'park 10' 'fork 20' | expect_status 0 setarch -R traced ./scripted_tracee
	expect_empty stderr
	expect_calls alpha 50000 beta 30
}

sleds_that_LLVMs_runtime_has_patched_are_left_alone() {
	CLANG=$1 build_scripted_tracee
	XRAY_OPTIONS='patch_premain=true xray_mode=xray-basic' play 'nap 1'
	grep -v '^==[0-9]*==' stderr >messages
	expect_eq "$(wc -l <messages)" 1
	expect_match messages 'LLVM|runtime'
	expect "$(stat -c %s xray-log.*) > 32"
	[[ ! -d $OUT ]] || expect_empty <(trace_files)
}

for clang in "${CLANGS[@]}"; do
	check a_debugger_can_stop_and_step "$clang"
	check a_debugger_can_attach "$clang"
	check an_AddressSanitizer_build_is_counted "$clang"
	check sleds_that_LLVMs_runtime_has_patched_are_left_alone "$clang"
done

under_valgrind_calls_are_counted() {
	need valgrind
	build threads.c
	start_xrayd
	expect_status 0 traced valgrind -q --error-exitcode=1 ./threads 3 1000
	collected
	expect_calls work 3000
}
check under_valgrind_calls_are_counted

a_program_under_a_limit_finishes() {
	[[ $1 != -v ]] || need_unsanitized
	build threads.c
	(
		exec 3>&- # the TAP driver leaves it open, and the loader needs one
		ulimit "$@"
		LD_PRELOAD=$PRELOAD exec ./threads 2 100000
	) 2>&1 | cat >stderr
	# It is traced in full, or it is told why not.
	[[ -s stderr ]] || expect_emitted 400000
	rm -f "$XRAYD_DIR"/*.seg
}
check a_program_under_a_limit_finishes -f 1024
check a_program_under_a_limit_finishes -n 4
check a_program_under_a_limit_finishes -v 50000
