#!/usr/bin/env bash
# Keeping less: duration and depth filters, the budget, and triggers.
. "$(dirname "$0")/../lib.sh"

min_duration_keeps_long_calls_and_their_parents() {
	build_scripted_tracee
	XRAYD_OPTIONS=min_duration=500ms play inside 'alpha 100000' 'nap 1' 'nap 600' leave
	expect_calls alpha 0 nap 1 inside 1
	expect "$(stat -c %s "$(trace_files)") < 20000"
}
check min_duration_keeps_long_calls_and_their_parents

min_duration_keeps_the_call_that_never_returned() {
	build_scripted_tracee
	printf '%s\n' inside '_exit 0' | xrayctl record --min-duration 10s -- ./scripted_tracee
	expect_calls inside 1
}
check min_duration_keeps_the_call_that_never_returned

max_depth_keeps_the_outer_calls() {
	build_scripted_tracee
	XRAYD_OPTIONS=max_depth=3 play 'nest 5000' 'nest 2' 'alpha 10'
	expect_calls nest 5 alpha 10
}
check max_depth_keeps_the_outer_calls

is_muted() {
	ask alpha 200000
	prints true status_of "$1" '.patched < .functions'
}

the_budget_mutes_hot_short_functions_and_keeps_the_rest_exact() {
	local program

	build_scripted_tracee
	case $1 in
	option) XRAYD_OPTIONS=budget=5% start traced ./scripted_tracee ;;
	record) start xrayctl record --budget 5% -- ./scripted_tracee ;;
	on) XRAYD_OPTIONS=start=off start traced ./scripted_tracee ;;
	esac
	ask pid
	program=$REPLY
	[[ $1 != on ]] || xrayctl on "$program" --budget 5%
	ask inside
	ask nap 1
	wait_for is_muted "$program"
	ask alpha 100000000
	ask nap 1
	ask beta 100
	ask leave
	finish
	expect_calls nap 2 beta 100 inside 1
	expect "$(calls alpha) > 0 && $(calls alpha) < 100000000"
	expect_match <(xrayctl report "$OUT" 2>&1) 'partial|muted'
	expect_match <(xrayctl info "$OUT" 2>&1) 'alpha'
}
for way in option record on; do
	check the_budget_mutes_hot_short_functions_and_keeps_the_rest_exact $way
done

sleeps_or_has_ended() {
	! grep -qs '^State:.[RD]' "/proc/$1/status"
}

# The child's worker starts only when the child waits for it in exit().
a_short_lived_child_says_that_the_budget_had_muted_functions() {
	local child

	build_scripted_tracee
	XRAYD_OPTIONS=budget=5% start traced ./scripted_tracee
	ask pid
	wait_for is_muted "$pid"
	signal_collectors STOP
	ask daemon
	ask alpha 10
	ask beta 1
	ask pid
	child=$REPLY
	finish
	wait_for sleeps_or_has_ended "$child"
	signal_collectors CONT
	collected
	expect_match <(xrayctl report "$(trace_files "$child")" 2>&1) muted
}
check a_short_lived_child_says_that_the_budget_had_muted_functions

a_child_that_skips_the_fork_handlers_says_so_too() {
	local child_trace

	build_scripted_tracee
	XRAYD_OPTIONS=budget=5% start traced ./scripted_tracee
	ask pid
	wait_for is_muted "$pid"
	ask _Fork 1
	finish
	collected
	child_trace=$(trace_files | grep -vxF "$(trace_files "$pid")")
	expect_match <(xrayctl report "$child_trace" 2>&1) muted
}
check a_child_that_skips_the_fork_handlers_says_so_too

has_patched_more_than() {
	prints true status_of "$pid" ".patched > $1"
}

mutings_outlast_a_library_that_is_patched_late() {
	local patched

	build_scripted_tracee
	build_plugin alpine
	XRAYD_OPTIONS='mode=flight budget=5%' start traced ./scripted_tracee
	ask pid
	wait_for is_muted "$pid"
	patched=$(status_of "$pid" .patched)
	signal_collectors STOP
	ask load 1 alpine
	signal_collectors CONT
	wait_for has_patched_more_than "$patched"
	xrayctl flush "$pid"
	rm "$OUT"/*
	ask beta 1
	finish
	collected
	expect_match <(xrayctl report "$OUT" 2>&1) muted
}
check mutings_outlast_a_library_that_is_patched_late

the_budget_leaves_a_cheap_program_alone() {
	local commands

	build_scripted_tracee
	mapfile -t commands < <(yes $'alpha 20\nnap 5' | head -n 200)
	XRAYD_OPTIONS=budget=5% play "${commands[@]}"
	expect_calls alpha 2000 nap 100
}
check the_budget_leaves_a_cheap_program_alone

start_with_trigger() {
	build_scripted_tracee
	use_collector "$1"
	XRAYD_OPTIONS="mode=flight buffer=2M trigger=$2" start traced ./scripted_tracee
}

a_slow_call_writes_a_snapshot_of_all_threads() {
	start_with_trigger "$1" nap@500ms
	ask park 7
	ask alpha 1000000
	ask nap 1
	ask pause 300
	[[ ! -d $OUT ]] || expect_empty <(trace_files)
	ask nap 600
	wait_for prints 2 calls nap
	expect "$(fact nap max_ns) > 500000000 && $(calls alpha) > 1000"
	expect_eq "$(calls beta)" 7
	expect_match <(xrayctl info "$OUT") '[Tt]rigger'
	ask nest 3
	finish
	collected
	expect_emitted 2000024
}
check a_slow_call_writes_a_snapshot_of_all_threads private
check a_slow_call_writes_a_snapshot_of_all_threads xrayd

a_slow_call_is_caught_after_its_entry_was_overwritten() {
	start_with_trigger private inside@300ms
	ask inside
	for _ in {1..20}; do
		xrayctl flush "$pid" # the worker has then seen every event, however busy the machine is
		ask alpha 20000
		ask pause 20
	done
	ask leave
	wait_for prints 1 info '.triggers | length'
	finish
}
check a_slow_call_is_caught_after_its_entry_was_overwritten

the_trace_says_when_triggers_could_not_keep_up() {
	start_with_trigger private nap@1ms
	ask pid
	signal_collectors STOP
	ask nap 3
	ask alpha 1000000
	signal_collectors CONT
	finish
	expect_match <(xrayctl info "$OUT" 2>&1) 'slow calls may have been missed'
}
check the_trace_says_when_triggers_could_not_keep_up

triggers_within_the_cooldown_are_counted() {
	start_with_trigger private nap@1ms
	for _ in {1..30}; do
		ask nap 3
	done
	wait_for xrayctl info "$OUT"
	finish
	expect_calls nap 30
	expect "$(trace_files | wc -l) < 15"
	expect "$(info '[.. | .suppressed_triggers? // empty] | max') >= 15"
}
check triggers_within_the_cooldown_are_counted

a_trigger_that_matches_nothing_says_so() {
	build_scripted_tracee
	XRAYD_OPTIONS='mode=flight trigger=npa@1ms' play 'nap 1'
	expect_match stderr 'npa'
}
check a_trigger_that_matches_nothing_says_so
