#!/usr/bin/env bash
# Each party to a switch is stopped, or killed, at each test point: see docs/patching.md. The program
# checks its own results, and that nothing writes to the page where its plugin was.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../points.sh"

# signal_party SIGNAL PARTY: sets $victim.
signal_party() {
	case $2 in
	patcher) victim=$paused_pid ;;
	worker) victim=$worker ;;
	xrayctl) victim=$client ;;
	program) victim=$pid ;;
	esac
	# A patcher that waits at a test point for a second has killed itself already.
	kill -"$1" "$victim" || [[ $2 == patcher ]]
}

expect_end_of_killed_program() {
	finish 137
	wait "$client" || true
	collected
	# Whatever was written reads. A process that was never traced leaves nothing.
	[[ ! -e $OUT || -z $(trace_files) ]] || xrayctl info "$OUT" >/dev/null
	expect_eq "$(xrayctl ps --json | query '.processes | length')" 0
}

# during_on SIGNAL PARTY POINT: the program unloads its plugin while `xrayctl on` is at that point.
during_on() {
	local worker client victim flags=() status=0

	start_switched
	ask load
	wait_for find_worker
	[[ $3 != threads-stopped ]] || flags=(--stacks)
	arm "$3"
	xrayctl on "$pid" "${flags[@]}" &>client.log {to_program}>&- &
	client=$!
	reached "$3"
	tell unload
	signal_party "$1" "$2"
	resume "$3"
	if [[ $2 == program ]]; then
		[[ $1 == STOP ]] || { expect_end_of_killed_program && return; }
		wait "$client" || status=$?
		kill -CONT "$pid"
	fi
	# The program goes on, although another party may still be stopped.
	answer
	[[ $1 == KILL || $2 == patcher ]] || kill -CONT "$victim"
	[[ $2 == program ]] || wait "$client" || status=$?
	# Only the death of xrayctl or of the worker may cost the answer. The switch is made anyway.
	[[ $1 == KILL && $2 != patcher ]] || ((status == 0)) || fail "xrayctl on: $(<client.log)"
	wait_for prints 3 status_of "$pid" .patched
	expect_consistent_end
}

during_on_by_xrayctl() {
	SHIELDED=1 during_on "$@"
}

# while_program_is_at SIGNAL PARTY POINT: `xrayctl off` comes while the program loads or unloads.
while_program_is_at() {
	local worker client victim

	start_switched start=on
	wait_for find_worker
	[[ $3 != unloading ]] || ask load
	arm "$3"
	if [[ $3 == unloading ]]; then tell unload; else tell load; fi
	reached "$3"
	[[ $2 == xrayctl ]] || signal_party "$1" "$2"
	xrayctl off "$pid" &>client.log {to_program}>&- &
	client=$!
	[[ $2 != xrayctl ]] || signal_party "$1" "$2"
	resume "$3"
	[[ $1$2 != KILLprogram ]] || { expect_end_of_killed_program && return; }
	[[ $1$2 != STOPprogram ]] || kill -CONT "$pid"
	answer
	[[ $1 == KILL ]] || kill -CONT "$victim"
	if wait "$client"; then
		ask live
		expect_eq "$REPLY" 0
	fi
	expect_consistent_end
}

for signal in STOP KILL; do
	for party in patcher worker xrayctl program; do
		for point in locked published writing prepared threads-stopped half-switched switched; do
			check during_on $signal $party $point
			[[ $point == threads-stopped ]] || check during_on_by_xrayctl $signal $party $point
		done
		[[ $party != patcher ]] || continue
		check during_on $signal $party before-note
		for point in load-chosen half-switched unloading; do
			check while_program_is_at $signal $party $point
		done
	done
done
