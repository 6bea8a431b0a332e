#!/usr/bin/env bash
# The program, its worker and xrayctl all patch the same code, one at a time: see docs/patching.md.
# Test points hold one of them in the middle while another acts.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../points.sh"

LLVM_SUCCESS=1

# in_background XRAYCTL_ARGUMENT...: sets $client.
in_background() {
	xrayctl "$@" &>client.log {to_program}>&- &
	client=$!
}

# The executable's sleds are prepared already, so the patcher's first write is to the plugin.
stop_patcher_before_it_writes_to_plugin() {
	start_switched
	build switched.c -DPLUGIN -fPIC -shared -o libplugin.so "${@:2}"
	xrayctl on "$pid"
	xrayctl off "$pid"
	ask "$1"
	arm writing
	in_background on "$pid"
	reached writing
	kill -STOP "$paused_pid" || true
}

# The program checks at its end that nothing has written to the page where its plugin was.
unload_and_resume_patcher() {
	ask unload
	resume writing
	kill -CONT "$paused_pid" 2>/dev/null || true
}

dlclose_waits_until_a_stopped_patcher_is_dead() {
	stop_patcher_before_it_writes_to_plugin "$@"
	unload_and_resume_patcher
	wait "$client"
	expect_consistent_end
}
check dlclose_waits_until_a_stopped_patcher_is_dead load
check dlclose_waits_until_a_stopped_patcher_is_dead 'load deepbind'
check dlclose_waits_until_a_stopped_patcher_is_dead load -nostartfiles

dlclose_outlasts_a_patcher_when_the_segment_is_truncated() {
	stop_patcher_before_it_writes_to_plugin load
	truncate -s 0 "$XRAYD_DIR"/*.seg
	unload_and_resume_patcher
	expect_status 1 wait "$client"
	finish
	collected
}
check dlclose_outlasts_a_patcher_when_the_segment_is_truncated

ps_shows_a_switch_that_nobody_could_finish() {
	local live

	SHIELDED=1 start_switched
	arm half-switched
	in_background on "$pid"
	reached half-switched
	kill -KILL "$client" "$paused_pid" || true
	wait "$client" || true
	resume half-switched
	# xrayctl finishes the switch itself if its patcher timed out before we killed it.
	wait_for ended "$paused_pid"
	ps_agrees || expect_eq "$(status_of "$pid" .state)" switching
	xrayctl off "$pid"
	expect_consistent_end
}
check ps_shows_a_switch_that_nobody_could_finish

xrayctl_does_not_patch_while_the_program_does() {
	start_switched
	arm half-switched
	tell patch
	reached half-switched
	expect_status 1 xrayctl on "$pid" --only other
	expect_match stderr 'it is patching itself'
	resume half-switched
	answer
	expect_eq "$REPLY" $LLVM_SUCCESS
	expect_consistent_end
	expect_calls probe 10
}
check xrayctl_does_not_patch_while_the_program_does

a_segment_that_is_made_while_the_program_patches_starts_locked() {
	local child live

	start_switched start=on
	ask become child
	child=$REPLY
	arm half-switched
	tell unpatch
	reached half-switched
	touch go
	wait_for prints "$child" status_of "$child" .pid
	expect_status 1 xrayctl on "$child"
	expect_match stderr 'it is patching itself'
	resume half-switched
	answer
	ask live
	expect_eq "$REPLY $(status_of "$child" .patched)" "0 0"
	xrayctl on "$child"
	ps_agrees "$child"
	expect_eq "$live" 3
	finish
	collected
}
check a_segment_that_is_made_while_the_program_patches_starts_locked

the_program_patches_after_a_patcher_that_stalled_at() {
	local flags=()

	start_switched
	[[ $1 != threads-stopped ]] || flags=(--stacks)
	arm "$1"
	in_background on "$pid" "${flags[@]}"
	reached "$1"
	ask patch
	expect_eq "$REPLY" $LLVM_SUCCESS
	resume "$1"
	wait "$client"
	expect_consistent_end
}
check the_program_patches_after_a_patcher_that_stalled_at prepared
check the_program_patches_after_a_patcher_that_stalled_at threads-stopped

a_time_that_ends_while_the_program_patches_still_ends() {
	start_switched
	arm half-switched
	in_background on "$pid" --for 1s
	reached half-switched
	resume half-switched
	wait "$client"
	arm half-switched
	tell unpatch
	reached half-switched
	sleep 1.2
	resume half-switched
	answer
	wait_for prints off status_of "$pid" .state
	expect_consistent_end
}
check a_time_that_ends_while_the_program_patches_still_ends

a_library_that_loads_during_a_switch_follows_the_new_selection() {
	start_switched start=on
	arm load-chosen
	tell load
	reached load-chosen
	xrayctl on "$pid" --only probe
	resume load-chosen
	answer
	expect_consistent_end
	expect_calls plugin 0 other 0
}
check a_library_that_loads_during_a_switch_follows_the_new_selection

a_handler_may_fork_during_dlopen_at() {
	start_switched start=on
	arm "$1"
	tell load
	reached "$1"
	kill -USR1 "$pid"
	resume "$1"
	answer
	expect_consistent_end
	expect_calls plugin 2
}
check a_handler_may_fork_during_dlopen_at load-chosen
check a_handler_may_fork_during_dlopen_at half-switched

# children_inherit_a_new_selection COMMAND CALLS
children_inherit_a_new_selection() {
	start_switched
	xrayctl on "$pid" --only probe
	ask "$1"
	finish
	collected
	expect_calls probe "$2" other 0
}
check children_inherit_a_new_selection fork 10
check children_inherit_a_new_selection _Fork 10
check children_inherit_a_new_selection 'two forks' 20

a_raw_fork_child_applies_the_selection_to_its_libraries_and_ends_on_time() {
	local child

	start_switched
	xrayctl on "$pid" --only step --only plugin --for 4s
	ask become child
	child=$REPLY
	touch go
	wait_for prints on status_of "$child" .state
	ask load
	ask probe
	wait_for prints off status_of "$child" .state
	ask live
	expect_eq "$REPLY" 0
	finish
	collected
	expect_calls plugin 1 probe 0
}
check a_raw_fork_child_applies_the_selection_to_its_libraries_and_ends_on_time

# The child's worker finishes the switch, from the selection that the child was born with.
# a_child_that_is_forked_during_a_switch_is_switched POINT COMMAND
a_child_that_is_forked_during_a_switch_is_switched() {
	local child live

	start_switched
	arm "$1"
	in_background on "$pid"
	reached "$1"
	ask "$2"
	child=$REPLY
	resume "$1"
	wait "$client"
	touch go
	wait_for prints 3 status_of "$child" .patched
	ps_agrees "$child"
	finish
	collected
}
check a_child_that_is_forked_during_a_switch_is_switched half-switched 'become child'
check a_child_that_is_forked_during_a_switch_is_switched prepared 'become atfork child'

ps_agrees_with_a_child_whose_collector_may_not_patch() {
	local live

	SHIELDED=1 start_switched
	xrayctl on "$pid" --only probe --only step
	ask become atfork child
	ps_agrees "$REPLY"
	expect_eq "$live" 2
	finish
	collected
}
check ps_agrees_with_a_child_whose_collector_may_not_patch

a_childs_own_patching_stays() {
	local child

	start_switched
	xrayctl on "$pid"
	ask live
	expect_eq "$REPLY" 3
	xrayctl off "$pid"
	ask become atfork child
	child=$REPLY
	ask patch
	xrayctl flush "$child"
	ask live
	expect_eq "$REPLY" 3
	finish
	collected
}
check a_childs_own_patching_stays

other_gets_muted() {
	ask hot
	ask live
	((REPLY == $1))
}

the_budget_goes_on_beside_a_library_that_cannot_be_patched() {
	start_switched
	ask load
	ask unwritable
	expect_status 1 xrayctl on "$pid" --budget 1%
	expect_match stderr 'cannot patch .*libplugin.so'
	wait_for other_gets_muted 2
	finish
	collected
}
check the_budget_goes_on_beside_a_library_that_cannot_be_patched

a_time_ends_although_a_library_cannot_be_patched() {
	SHIELDED=1 start_switched
	ask load
	ask unwritable
	expect_status 1 xrayctl on "$pid" --for 100ms
	expect_match stderr 'cannot patch .*libplugin'
	ask live
	expect_eq "$REPLY" 0
	finish
	collected
}
check a_time_ends_although_a_library_cannot_be_patched

a_failed_request_keeps_the_list_of_a_deleted_file() {
	start_switched
	echo plugin >list
	xrayctl on "$pid" --only @list
	rm list
	ask load
	arm unloading
	tell unload
	reached unloading
	expect_status 1 xrayctl off "$pid"
	resume unloading
	answer
	ask load
	finish
	collected
	expect_calls plugin 2
}
check a_failed_request_keeps_the_list_of_a_deleted_file

on_tells_of_a_sled_that_it_cannot_switch() {
	start_switched
	ask rewrite
	expect_status 0 xrayctl on "$pid"
	expect_match stderr '1 sleds hold unknown code'
	ask probe
	finish
	collected
	expect_match <(info '.warnings[]') '1 sleds hold unknown code'
}
check on_tells_of_a_sled_that_it_cannot_switch

# a_new_collector_warns_only_of_notes_that_are_lost SWITCHES WARNINGS
a_new_collector_warns_only_of_notes_that_are_lost() {
	start_switched
	(($1 == 1)) || xrayctl on "$pid" --only other
	xrayctl on "$pid" --only probe
	stop_xrayd
	start_xrayd
	ask probe
	finish
	collected
	expect_eq "$(info '.warnings | length') $(info '.patches[-1].action')" "$2 on"
}
check a_new_collector_warns_only_of_notes_that_are_lost 1 0
check a_new_collector_warns_only_of_notes_that_are_lost 2 1

# The worker waits where it would for a slow disk: after the switch, and before it writes the note.
a_slow_worker_delays_neither_the_program_nor_the_time_of_the_switch() {
	start_switched start=on
	ask probe
	arm before-note
	in_background off "$pid"
	reached before-note
	ask patch
	expect_eq "$REPLY" $LLVM_SUCCESS
	ask probe
	resume before-note
	wait "$client"
	finish
	collected
	expect_calls probe 20
	expect_eq "$(fact probe unfinished_calls)" 0
}
check a_slow_worker_delays_neither_the_program_nor_the_time_of_the_switch

# The program's calls of `other` are the clock: ten come just before the switch, and ten after.
a_switch_is_stamped_when_its_sleds_have_changed() {
	local calls_before stamp_ns

	start_switched 'only=other'
	arm prepared
	in_background on "$pid" --only other --only probe
	reached prepared
	ask probe
	resume prepared
	wait "$client"
	ask probe
	finish
	collected
	stamp_ns=$(info '.patches[0].time_ns')
	calls_before=$(xrayctl report --json --to "${stamp_ns}ns" "$OUT" | query '.functions[] | select(.name == "other") | .calls')
	expect "$calls_before == 10"
	expect_calls other 20 probe 10
}
check a_switch_is_stamped_when_its_sleds_have_changed

alpha_gets_muted() {
	ask alpha 20000
	prints 1 status_of "$pid" '.functions - .patched'
}

# In flight mode the notes of switches and of the budget all wait for one write.
notes_reach_the_file_in_time_order() {
	build_scripted_tracee
	XRAYD_OPTIONS='mode=flight start=off' start traced ./scripted_tracee
	ask pid
	for _ in 1 2; do
		xrayctl on "$pid" --budget 1%
		wait_for alpha_gets_muted
		xrayctl off "$pid"
	done
	xrayctl flush "$pid"
	finish
	collected
	expect_eq "$(info '[.patches[].action] | join(" ")')" 'on muted off on muted off'
	expect_eq "$(info '[.patches[].time_ns] | . == sort')" true
}
check notes_reach_the_file_in_time_order

# Sets $client, which is to switch tracing off at the end of its time, and finds the lock held.
start_client_that_waits() {
	SHIELDED=1 start_switched
	in_background on "$pid" --for 100s
	wait_for grep -q staying client.log
	ask load
	arm unloading
	tell unload
	reached unloading
	kill "$client"
	wait_for grep -q 'waiting to switch' client.log
}

a_client_that_keeps_the_time_waits_for_the_lock() {
	start_client_that_waits
	resume unloading
	answer
	wait "$client"
	expect_eq "$(status_of "$pid" .patched)" 0
	expect_consistent_end
}
check a_client_that_keeps_the_time_waits_for_the_lock

a_waiting_client_gives_up_at_a_signal() {
	start_client_that_waits
	kill "$client"
	expect_status 1 wait "$client"
	expect_match client.log 'tracing is still on'
	resume unloading
	answer
	expect_consistent_end
}
check a_waiting_client_gives_up_at_a_signal

a_waiting_client_ends_with_the_program() {
	start_client_that_waits
	kill -KILL "$pid"
	finish 137
	expect_status 1 wait "$client"
	expect_match client.log 'has ended'
	collected
}
check a_waiting_client_ends_with_the_program

a_library_that_no_collector_chose_for_is_patched_later() {
	local worker

	start_switched 'budget=5% skip=other'
	wait_for find_worker
	kill -STOP "$worker"
	ask load
	expect_match program.log 'stays dormant until'
	kill -CONT "$worker"
	wait_for prints 3 status_of "$pid" .patched
	expect_consistent_end
}
check a_library_that_no_collector_chose_for_is_patched_later
