#!/usr/bin/env bash
# The worker waits for source lines before it closes a part. A test point holds up their lookup.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../points.sh"

# Idle threads keep all but a few of the blocks, so the busy one runs out long before the buffer
# looks full.
no_event_is_lost_when_few_blocks_are_free() {
	local i

	build_scripted_tracee -g
	arm reading-lines
	start_xrayd --rotate-size 64K
	XRAYD_OPTIONS='buffer=1M when_full=wait' start traced ./scripted_tracee
	for ((i = 0; i < 57; i++)); do
		ask park 1
	done
	reached reading-lines
	ask alpha 20000
	resume reading-lines
	finish
	collected
	expect_eq "$(info .lost_events)" 0
	expect_calls alpha 20000
}
check no_event_is_lost_when_few_blocks_are_free
