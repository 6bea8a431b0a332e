#!/usr/bin/env bash
# Times and stacks are right where calls do not return. The programs sleep, so a function's time has
# a lower bound under any load; time that went to the wrong function breaks another's bound.
. "$(dirname "$0")/../lib.sh"

MS=1000000

# expect_self FUNCTION MILLISECONDS [FUNCTION MILLISECONDS]...: at least that, but for the clock's error.
expect_self() {
	while (($#)); do
		expect "$(fact "$1" self_ns) >= $2 * $MS * 99 / 100"
		shift 2
	done
}

# expect_stacks STACK...: these and no others, in sorted order.
expect_stacks() {
	xrayctl export -o stacks.folded "$OUT" 2>/dev/null
	expect_eq "$(cut -d ' ' -f 1 stacks.folded | LC_ALL=C sort -u | xargs)" "$*"
}

expect_caught() {
	expect_self catcher 180 thrower 60
	expect_eq "$(fact thrower unfinished_calls) $(fact catcher unfinished_calls)" '3 0'
}

CAUGHT=(main 'main;catcher' 'main;catcher;after' 'main;catcher;relay')

a_catcher_has_its_own_time() {
	build catches.cpp "$@"
	traced ./catches
	expect_caught
	expect_stacks "${CAUGHT[@]}" 'main;catcher;relay;'{clean_up,thrower}
	expect_eq "$(report .uncertain_ns) $(info .events)" '0 26'
}
check a_catcher_has_its_own_time -Wl,-z,lazy
check a_catcher_has_its_own_time -fno-plt -Wl,-z,now
check a_catcher_has_its_own_time -static-libstdc++

a_longjmp_ends_calls_at_once() {
	build leaving.c "$@"
	traced ./leaving longjmp
	expect_caught
	expect_stacks "${CAUGHT[@]}" 'main;catcher;relay;thrower'
	expect_eq "$(report .uncertain_ns)" 0
	! command -v llvm-xray >/dev/null || llvm-xray fdr-dump --verify "$(trace_files)" >/dev/null
}
check a_longjmp_ends_calls_at_once
check a_longjmp_ends_calls_at_once -D_FORTIFY_SOURCE=2 -fno-pie -no-pie

the_slow_path_records_stack_pointers_too() {
	GLIBC_TUNABLES=glibc.pthread.rseq=0 XRAYD_OPTIONS=clock=monotonic a_longjmp_ends_calls_at_once
}
check the_slow_path_records_stack_pointers_too

with_hooks_in_place_of_sleds() {
	local hooks=(-O2 -pthread -D_GNU_SOURCE -w "$2" -o program)

	need "$1"
	compile "$1" "${hooks[@]}" "$SOURCE_DIR/tests/programs/leaving.c"
	traced ./program longjmp
	expect_caught
	expect_match <(xrayctl export -f folded -o -) '^main;catcher;after '
	rm -r "$OUT"
	compile "$1" "${hooks[@]}" "$SOURCE_DIR/tests/programs/fibers.c"
	traced ./program ucontext down 3 4 10000
	expect_self light 40 heavy 120
	expect_eq "$(fact yield timed_calls) $(fact main timed_calls)" '8 1'
	expect_no_match <(xrayctl export -f folded -o -) 'light.*heavy|heavy.*light|schedule;.*yield'
}
check with_hooks_in_place_of_sleds gcc -finstrument-functions
check with_hooks_in_place_of_sleds "$CLANG" -finstrument-functions-after-inlining

a_rust_panic_ends_calls_where_it_is_caught() {
	local rustc=(env RUSTC_BOOTSTRAP=1 rustc -O -Z instrument-xray=always)

	need rustc
	"${rustc[@]}" --print sysroot &>/dev/null || skip 'this rustc has no -Z instrument-xray'
	"${rustc[@]}" "$SOURCE_DIR/tests/programs/panics.rs"
	traced ./panics
	expect_caught
}
check a_rust_panic_ends_calls_where_it_is_caught

an_unrecorded_jump_has_right_stacks_and_uncertain_times() {
	need_x86_64
	build leaving.c
	traced ./leaving builtin
	expect_stacks main 'main;builtin_catcher'{,';after',';relay',';relay;thrower'}
	expect "$(fact thrower uncertain_ns) >= 239 * $MS"
	expect_match <(xrayctl report) '^note: .* of self time is uncertain'
	expect_match <(xrayctl tree) 'thrower .*unwound.*time uncertain'
}
check an_unrecorded_jump_has_right_stacks_and_uncertain_times

a_handler_on_the_signal_stack_is_a_callee() {
	build leaving.c
	traced ./leaving "$@"
	expect_self catcher 180 thrower 60
	expect_stacks "${CAUGHT[@]}" 'main;catcher;relay;thrower'{,';on_signal'}
	expect_eq "$(report .uncertain_ns)" 0
}
for how in signal signal_jump; do
	check a_handler_on_the_signal_stack_is_a_callee $how
	check a_handler_on_the_signal_stack_is_a_callee $how above
done

calls_end_when_their_thread_does() {
	build leaving.c
	traced ./leaving "$1"
	expect_self thrower "$2"
	expect_match <(xrayctl tree) 'worker +\[unwound\]$'
}
check calls_end_when_their_thread_does cancel 80
check calls_end_when_their_thread_does exit 20

many_longjmps_leave_no_calls_open() {
	build leaving.c
	XRAYD_OPTIONS=when_full=wait traced ./leaving many 600000
	expect_calls thrower 600000 after 600000
	expect_stacks "${CAUGHT[@]}" 'main;catcher;relay;thrower'
}
check many_longjmps_leave_no_calls_open

max_depth_and_min_duration_follow_the_same_stacks() {
	build leaving.c
	XRAYD_OPTIONS=max_depth=3 traced ./leaving longjmp
	expect_stacks "${CAUGHT[@]}"
	expect_calls after 3
	rm -r "$OUT"
	XRAYD_OPTIONS=min_duration=10ms traced ./leaving longjmp
	expect_caught
}
check max_depth_and_min_duration_follow_the_same_stacks

a_slow_call_that_is_unwound_fires_its_trigger() {
	build leaving.c
	XRAYD_OPTIONS='trigger=relay@15ms' traced ./leaving longjmp
	expect_eq "$(report '.triggers[0].function')" relay
}
check a_slow_call_that_is_unwound_fires_its_trigger

time_after_a_tail_call_is_pointed_out() {
	build leaving.c
	traced ./leaving tail
	expect_match <(xrayctl report) '^note: .* began at tail calls in passes_on.*-fno-optimize-sibling-calls'
	expect_match <(xrayctl last) '^note: .* began at tail calls in passes_on'
	expect_match <(xrayctl slowest request) 'began at a tail call in passes_on'
	expect_eq "$(xrayctl slowest --json request | query '.slowest[0].tail_caller')" passes_on
}
check time_after_a_tail_call_is_pointed_out

build_fibers() {
	[[ $1 == boost ]] || { build fibers.c && return; }
	need "$CLANG"
	[[ -e $("$CLANG" -print-file-name=libboost_context.so) ]] || skip 'Boost.Context is not installed'
	build fibers.c -Wl,--no-as-needed -lboost_context
}

# expect_whole_fibers ROUNDS
expect_whole_fibers() {
	expect_stacks heavy 'heavy;yield' light 'light;yield' main 'main;schedule' "${@:2}"
	expect_calls light 1 heavy 1 yield $((2 * $1))
	expect_eq "$(fact yield timed_calls) $(report '.unfinished_calls + .calls_without_entry')" "$((2 * $1)) 0"
}

# SWITCH PLACE THREADS: see fibers.c.
fibers_have_their_own_stacks_and_times() {
	local other_threads=()

	(($3 == 1)) || other_threads=(schedule)
	build_fibers "$1"
	traced ./fibers "$@" 4 10000
	expect_whole_fibers 4 "${other_threads[@]}"
	expect_self light 40 heavy 120
	expect "$(fact light max_ns) >= 159 * $MS && $(fact light total_ns) == $(fact light max_ns)"
	expect "$(fact light self_ns) + $(fact heavy self_ns) <= $(fact main total_ns)"
	expect_eq "$(report '.uncertain_ns > 0')" "$([[ $1 == asm ]] && echo true || echo false)"
}
for switch in ucontext boost asm; do
	check fibers_have_their_own_stacks_and_times $switch up 1
	check fibers_have_their_own_stacks_and_times $switch down 1
	check fibers_have_their_own_stacks_and_times $switch up 3
done
check fibers_have_their_own_stacks_and_times ucontext local 1
check fibers_have_their_own_stacks_and_times boost local 3

a_guessed_stack_is_marked() {
	build_fibers asm
	traced ./fibers asm down 1 2 0
	expect_match <(xrayctl report) '^note: [0-9]+ times a thread changed stack with no record'
	expect_match <(xrayctl report) '^note: 1 call guessed to begin another fiber'
}
check a_guessed_stack_is_marked

fibers_move_between_threads_and_parts() {
	build_fibers "$1"
	start_xrayd --rotate-size 256K
	XRAYD_OPTIONS=when_full=wait traced ./fibers "$1" up 3 5000 0
	collected
	expect "$(trace_files | wc -l) > 2"
	expect_whole_fibers 5000 schedule
	OUT=$(trace_files | sed -n 2p) && xrayctl export -o part.folded "$OUT"
	expect_match part.folded '^heavy;yield '
	expect_no_match part.folded '^yield|light.*heavy|heavy.*light'
}
check fibers_move_between_threads_and_parts ucontext
check fibers_move_between_threads_and_parts asm

slowest_and_triggers_see_a_suspended_call_whole() {
	build_fibers ucontext
	XRAYD_OPTIONS='trigger=light@150ms' traced ./fibers ucontext up 3 4 10000
	expect_eq "$(report '.triggers[0].function')" light
	expect_match <(xrayctl slowest light) 'cause: yield was suspended for .* in 4 switches'
	expect_eq "$(xrayctl slowest --json light | query '.slowest[] | .duration_ns == .tree[0].total_ns')" true
}
check slowest_and_triggers_see_a_suspended_call_whole
