#!/usr/bin/env bash
# Programs written for LLVM's runtime, linked with this library instead.
# tests/programs/llvm_client.cpp lists its steps.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../linked.sh"

ALL=init=func_duration_threshold_us=0
LONG=func_duration_threshold_us=50000

build_ours() {
	build_linked llvm_client.cpp -rdynamic "${EVENT_FLAGS[@]}" -o ours "$@"
}

build_both() {
	build llvm_client.cpp -rdynamic "${EVENT_FLAGS[@]}" -o theirs "$@"
	build_ours "$@"
}

# same STEP...: both builds print the same.
same() {
	rm -f xray-log.*
	./theirs "$@" >theirs.out 2>theirs.log
	./ours "$@" >ours.out 2>stderr
	diff -u theirs.out ours.out >&2 || fail "they differ on: $*"
	expect_empty stderr
}

# same_log STEP...: and write the same log.
same_log() {
	same "$@"
	llvm_records xray-log.theirs.?????? >theirs.records
	llvm_records xray-log.ours.?????? >ours.records
	expect_match theirs.records '^enter'
	diff -u theirs.records ours.records >&2 || fail "their logs differ on: $*"
}

expect_no_log() {
	expect_empty <(find . "$XRAYD_DIR" -name 'xray*-log.*' -o -name xray.data)
}

compare_patching_and_handlers() {
	same start max_id address={-1,0,1,7,8} event_type={0,1,0,2} {,un}patch={-1,0,7,8} unpatch
	same handler work patch=1 work patch=3 work unpatch=1 work patch work no_handler work
	same patch handler arg_handler work no_arg_handler work unpatch work
	same patch custom typed {custom,typed}_handler custom typed no_{custom,typed}_handler custom typed
	XRAY_OPTIONS=patch_premain=true same handler work
}

compare_statuses() {
	same mode finalize flush buffers init= init_old init_bin=x select={none,xray-profiling} mode
	same select=xray-fdr mode finalize flush buffers init init_old $ALL $ALL flush buffers finalize \
		finalize $ALL flush flush finalize buffers $ALL finalize flush name={xray-basic,none} $ALL
	same select=xray-basic mode finalize flush buffers init $ALL $ALL flush finalize finalize $ALL \
		flush finalize init_old finalize init_bin=max_stack_depth=3
	same handler {arg,custom}_handler select=xray-fdr patch work custom $ALL work custom handler work \
		finalize flush work custom
	same select=xray-fdr handler $ALL patch work
	same select=xray-basic handler {arg,custom,typed}_handler $ALL patch work custom typed
	XRAY_OPTIONS='patch_premain=1,xray_mode=xray-fdr' same mode work finalize flush
	XRAY_OPTIONS=xray_fdr_log=true same mode
}

compare_own_modes() {
	same register={m,m,xray-fdr} register_partial={p,m} select={p,m} mode patch work init{=a,} \
		init_bin{=abc,} init_old{=q,} finalize flush buffers iterator buffers no_iterator buffers \
		name=xray-fdr init=a no_impl mode work finalize flush name=m init=a
	same register=m select=m impl mode init=a patch {arg,custom}_handler work partial_impl mode work \
		custom finalize impl arg_handler no_impl work custom iterator buffers
}

# LLVM's runtime cuts a block with a typed event short, and loses the end of a basic log that is
# finalized, so neither is here.
compare_logs() {
	same_log select=xray-fdr work $ALL work patch work custom leaf=10000 finalize work flush
	same_log select=xray-fdr init=$LONG patch work slow custom descend=3 finalize flush
	XRAY_FDR_OPTIONS=$LONG same_log select=xray-fdr init= patch leaf=5 slow finalize flush
	XRAY_FDR_OPTIONS=$LONG same_log select=xray-fdr $ALL patch leaf=5 finalize flush

	export XRAY_OPTIONS='patch_premain=true xray_mode=xray-basic'
	XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 same_log work custom descend=70 leaf=3000
	XRAY_BASIC_OPTIONS=func_duration_threshold_us=0:max_stack_depth=3 same_log descend=9 work
	XRAY_BASIC_OPTIONS=$LONG same_log work slow work
	XRAY_OPTIONS="patch_premain=yes xray_naive_log=true xray_naive_log_$LONG" same_log work slow
}

both_runtimes_give_the_same_statuses_calls_and_logs() {
	local CLANG=$1

	[[ $CPU != aarch64 || $CLANG == *-22 ]] || skip "its runtime reports a tail call as a plain exit here"
	build_both
	compare_patching_and_handlers
	compare_statuses
	compare_own_modes
	compare_logs
}
for clang in "${CLANGS[@]}"; do
	check both_runtimes_give_the_same_statuses_calls_and_logs "$clang"
done

both_runtimes_treat_libraries_alike() {
	local CLANG=clang-22

	build_both -fxray-shared
	build_plugin alder -fxray-shared
	build_plugin birch -fxray-shared
	same handler objects patch open=./libalder.so objects plugin=alder max_id_in={-1,0,1,2} \
		patch_object={1,2,-1} plugin=alder unpatch_object={1,2} plugin=alder \
		{address,address_in,patch_in}={0x1000003,0x1000004,0x2000001} plugin=alder \
		unpatch_in=0x1000003 plugin=alder patch=0x1000003 plugin=alder \
		open=./libbirch.so patch plugin=birch close objects patch_object=2 patch=0x2000001 \
		pack={0x1234567,-1} unpack_{id,object}={0x1234567,-1}
	XRAY_OPTIONS=patch_premain=true same handler open=./libalder.so plugin=alder close
}
check both_runtimes_treat_libraries_alike

a_program_without_sleds_gets_the_same_statuses_and_can_load_some() {
	build_both -Dxray_always_instrument=xray_never_instrument -fxray-instrumentation-bundle=none
	same patch patch=1 unpatch handler max_id address=1 select=xray-fdr $ALL finalize flush
	build_plugin alder
	./ours select=xray-fdr $ALL open=./libalder.so patch plugin=alder finalize flush >stdout
	TRACE=$(echo xray-log.ours.*) expect_calls alder 1
}
check a_program_without_sleds_gets_the_same_statuses_and_can_load_some

nothing_happens_until_the_program_asks() {
	build_ours
	expect_status 0 ./ours work select=xray-fdr patch work
	expect_empty stderr
	expect_empty <(find "$XRAYD_DIR" -mindepth 1)
	expect_no_log
}
check nothing_happens_until_the_program_asks

each_log_is_a_file_with_only_its_own_calls() {
	local log

	build_ours
	mkdir 'a: b'
	XRAY_OPTIONS="xray_logfile_base='a: b/run-' verbosity=1" expect_status 0 ./ours patch \
		select=xray-fdr $ALL leaf=1 finalize leaf=100 flush $ALL leaf=2 typed finalize flush \
		select=xray-basic $ALL leaf=4 flush leaf=1 finalize leaf=100 flush \
		$ALL leaf=6 select=xray-fdr $ALL leaf=7 finalize flush
	sed -n 's/^xrayd: the log is in //p' stderr | while read -r log; do
		[[ $log == "$PWD/a: b/run-ours."?????? ]]
		llvm_records "$log" >records
		echo "$(grep -c '^enter 1' records) $(grep -c '^typed-event 7 typed' records)" || true
	done >counts
	expect_eq "$(xargs <counts)" '1 0 3 1 5 0 6 0 7 0'
}
check each_log_is_a_file_with_only_its_own_calls

logs_come_and_go_under_running_threads() {
	local log steps=()

	build_ours
	for _ in {1..5}; do
		steps+=(select=xray-basic "$ALL" patch slow finalize flush unpatch)
		steps+=(select=xray-fdr "$ALL" patch slow finalize flush)
	done
	expect_status 0 ./ours thread thread "${steps[@]}"
	expect_empty stderr
	wait_for no_segments
	for log in xray-log.*; do
		llvm_records "$log" >records
		expect_match records '^enter-arg 3 42'
		grep -c '^enter 6' records
	done >counts
	expect_eq "$(xargs <counts)" '1 1 1 1 1 1 1 1 1 1'
}
check logs_come_and_go_under_running_threads

the_buffers_make_up_the_log() {
	build_ours
	./ours select=xray-fdr $ALL patch leaf=10000 buffers=early finalize buffers=saved flush buffers=late
	cmp saved xray-log.ours.*
	expect_eq "$(cat early late)" ''
	TRACE=saved expect_calls leaf 10000
}
check the_buffers_make_up_the_log

no_file_flush_leaves_no_file() {
	build_ours
	./ours select=xray-fdr $ALL,no_file_flush=true patch leaf=10 fork leaf=1 end finalize buffers=saved flush \
		$ALL,no_file_flush=true leaf=1
	wait_for no_segments
	TRACE=saved expect_calls leaf 10
	expect_no_log
}
check no_file_flush_leaves_no_file

a_log_survives_a_crash_and_a_child_has_its_own() {
	local log

	build_ours
	ulimit -c 0
	expect_status 134 ./ours select="$1" $ALL patch leaf=3 fork leaf=5 end leaf=1 abort
	wait_for no_segments
	for log in xray-log.ours.*; do
		llvm_records "$log" | grep -c '^enter 1'
	done >counts
	expect_eq "$(sort counts | xargs)" '4 5'
}
check a_log_survives_a_crash_and_a_child_has_its_own xray-fdr
check a_log_survives_a_crash_and_a_child_has_its_own xray-basic

bad_options_are_named() {
	build_ours
	XRAY_OPTIONS='patch_premian=true xray_mode=fdr verbosity' expect_status 0 ./ours select=xray-fdr \
		init=buffer_max={x,0,99999999999,\'1} init=colour=red
	expect_eq "$(sed -n 's/^init.*: //p' stdout | xargs)" '0 0 0 0 2'
	expect_match stderr "XRAY_OPTIONS: .*unknown key 'patch_premian'"
	expect_match stderr "xray_mode takes .* not 'fdr'"
	expect_match stderr "buffer_max takes a whole number above 0, not 'x'"
	expect_eq "$(wc -l <stderr)" 8
	XRAY_OPTIONS=help=1 expect_status 0 ./ours
	expect_match stderr 'XRAY_BASIC_OPTIONS: max_stack_depth'
}
check bad_options_are_named

a_log_that_cannot_be_written_fails_its_flush() {
	build_ours
	XRAY_OPTIONS=xray_logfile_base=later/ start ./ours select=xray-fdr $ALL patch work finalize flush wait
	wait_for grep -q 'later/ours.*No such file' program.log
	expect_match <(head -n 6 <&"$from_program") '^flush: 0'
	mkdir later
	finish
	wait_for no_segments
	TRACE=$(echo later/ours.*) expect_calls leaf 2
}
check a_log_that_cannot_be_written_fails_its_flush

a_preloaded_library_records_from_the_start() {
	build_ours
	expect_status 0 traced ./ours leaf=1 select=xray-fdr $ALL patch leaf=2 finalize flush leaf=4 unpatch leaf=8
	expect_eq "$(sed -En 's/^(select|init|patch|finalize|flush).*: //p' stdout | xargs)" '0 2 1 4 2'
	expect_calls leaf 7
}
check a_preloaded_library_records_from_the_start

each_function_is_switched_alone_under_running_threads() {
	local CLANG=$1

	build_linked repatch.c -Os
	./repatch 0
	./repatch 3
}
check each_function_is_switched_alone_under_running_threads clang-14
check each_function_is_switched_alone_under_running_threads clang-22

# The handler wrecks all that a C function may, and errno.
a_handler_leaves_the_program_unharmed() {
	build_linked "$1" "$SOURCE_DIR/tests/programs/rude_handler.c" "${EVENT_FLAGS[@]}"
	"./${1%.c}" >stdout || (($? == 77))
}
for source in registers.c fp_values.c errno_kept.c event_in_leaf.c typed_event.c; do
	check a_handler_leaves_the_program_unharmed $source
done
[[ $CPU != x86_64 ]] || check a_handler_leaves_the_program_unharmed avx_args.c

patching_and_opening_a_log_are_no_cancellation_points() {
	build_linked awkward_client.c
	./awkward_client cancel
	TRACE=$(echo xray-log.*) expect_calls work 1
}
check patching_and_opening_a_log_are_no_cancellation_points

a_flush_does_not_take_the_buffers_from_their_reader() {
	build_linked awkward_client.c
	./awkward_client reader >saved
	cmp saved xray-log.*
}
check a_flush_does_not_take_the_buffers_from_their_reader

patching_passes_over_a_deeply_bound_library_that_has_gone() {
	getconf GNU_LIBC_VERSION | awk -F . '{ exit $2 < 35 }' || skip 'needs glibc 2.35'
	build_linked awkward_client.c
	build_plugin plugin
	./awkward_client deepbind
}
check patching_passes_over_a_deeply_bound_library_that_has_gone

object_256_is_not_taken_for_the_executable() {
	build_linked awkward_client.c
	build_plugin plugin
	./awkward_client objects
}
check object_256_is_not_taken_for_the_executable

a_library_that_is_loaded_while_the_log_opens_is_in_it() {
	need strace
	build_linked awkward_client.c
	build_plugin plugin
	strace -qq -o strace.log -e trace=/^rename -e inject=/^rename:delay_enter=300000 ./awkward_client load
	TRACE=$(echo xray-log.*) expect_calls plugin 1
}
check a_library_that_is_loaded_while_the_log_opens_is_in_it

a_preloaded_library_gives_the_handler_every_entry() {
	build_ours
	./ours patch handler work no_handler work >expected
	expect_status 0 traced ./ours patch handler work no_handler work
	diff expected stdout
	[[ ! -d $OUT ]] || expect_empty <(trace_files)
}
check a_preloaded_library_gives_the_handler_every_entry

a_log_whose_segment_was_truncated_fails_its_flush() {
	build_ours
	start ./ours select=xray-fdr $ALL patch work wait finalize flush
	head -n 4 <&"$from_program" >stdout
	truncate -s 0 "$XRAYD_DIR"/xrayd.*.seg
	tell go
	expect_match <(cat <&"$from_program") '^flush: 0'
	finish
	wait_for no_segments
}
check a_log_whose_segment_was_truncated_fails_its_flush

the_executable_has_its_functions_until_the_very_end() {
	build_linked awkward_client.c
	./awkward_client exit
}
check the_executable_has_its_functions_until_the_very_end

patching_inside_a_walk_over_the_objects_does_not_deadlock_with_dlopen() {
	build_linked awkward_client.c
	build_plugin plugin
	./awkward_client walk
}
check patching_inside_a_walk_over_the_objects_does_not_deadlock_with_dlopen

an_event_that_outlasts_its_log_is_in_no_log() {
	local log

	need strace
	build_linked awkward_client.c
	strace -f -b execve -qq -o strace.log -e trace=prctl -e inject=prctl:delay_enter=400000 \
		./awkward_client late
	wait_for no_segments
	expect "$(find . -name 'xray-log.*' | wc -l) == 2"
	for log in xray-log.*; do
		TRACE=$log expect_calls work 1
	done
}
check an_event_that_outlasts_its_log_is_in_no_log

a_long_basic_log_is_one_file() {
	build_ours
	./ours select=xray-basic $ALL patch leaf=100000 slow leaf=100000 slow finalize flush >stdout
	expect "$(find . -name 'xray-log.*' | wc -l) == 1"
	expect "$(llvm_records xray-log.* | wc -l) == 400008"
}
check a_long_basic_log_is_one_file

a_signal_never_takes_an_event_from_its_handler() {
	need_x86_64
	build_linked awkward_client.c "${EVENT_FLAGS[@]}"
	./awkward_client step
}
check a_signal_never_takes_an_event_from_its_handler

a_signal_handler_may_fork_during_a_patch() {
	need strace
	build_linked awkward_client.c
	strace -qq -o strace.log -e trace=pwrite64 -e inject=pwrite64:signal=USR1:when=1 \
		./awkward_client fork
}
check a_signal_handler_may_fork_during_a_patch

a_sandbox_may_trap_the_calls_of_a_patch() {
	build_linked awkward_client.c
	./awkward_client sandbox
}
check a_sandbox_may_trap_the_calls_of_a_patch

waits_can_be_switched_on_in_a_program_that_opened_its_log_before_it_had_sleds() {
	cat >host.c <<-'END'
		#include <dlfcn.h>
		#include <stdio.h>
		int __xray_log_select_mode(const char *), __xray_log_init_mode(const char *, const char *);
		int main(void) {
			__xray_log_select_mode("xray-basic");
			__xray_log_init_mode("xray-basic", "");
			int (*red)(int) = dlsym(dlopen("./libred.so", RTLD_NOW), "red");
			while (getchar() != EOF) dprintf(1, "%d\n", red(1));
		}
	END
	build_linked host.c -fno-xray-instrument -Qunused-arguments
	build_plugin red
	start ./host
	ask ''
	xrayctl on --waits "$pid"
	ask ''
	finish
}
check waits_can_be_switched_on_in_a_program_that_opened_its_log_before_it_had_sleds
