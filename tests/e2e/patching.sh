#!/usr/bin/env bash
# Patching under a program that never holds still. make stress runs the full numbers.
. "$(dirname "$0")/../lib.sh"

# They make each switch long enough to be interrupted.
many_functions() {
	seq -f 'void function_%.0f(void) {}' "$1"
}

start_restless() {
	many_functions 1000 >many.c
	build restless.c many.c
	build_plugin odd
	build_plugin even
	start_xrayd --mode flight
	XRAYD_OPTIONS='start=off buffer=1M' start traced ./restless
	ask ready
}

expect_sound() {
	xrayctl on "$pid"
	wait_for has_calls
	finish
	collected
	expect_empty program.log
}

has_calls() {
	xrayctl flush "$pid" && (($(calls triple) > 0))
}

on_and_off_cycles_do_no_harm() {
	local i

	start_restless
	for ((i = 0; i < $1; i++)); do
		xrayctl on "$pid"
		xrayctl off "$pid"
	done >/dev/null 2>stderr
	expect_eq "$(status_of "$pid" .patched)" 0
	expect_sound
}

killing_xrayd_while_it_patches_does_no_harm() {
	local i workers switcher

	start_restless
	RANDOM=${XR_SEED:-1}
	for ((i = 0; i < $1; i++)); do
		xrayctl on "$pid"
		mapfile -t workers < <(children "$xrayd_pid")
		{ xrayctl off "$pid" && xrayctl on "$pid" && xrayctl off "$pid"; } || true &
		switcher=$!
		sleep "$((RANDOM % 200))e-4"
		kill -KILL "$xrayd_pid" "${workers[@]}"
		wait "$xrayd_pid" || true
		ask still there
		start_xrayd --mode flight
		wait "$switcher" || true
	done >/dev/null 2>stderr
	expect_sound
}

cycles=200 kills=15
[[ ! -v XR_STRESS ]] || cycles=10000 kills=200
TIMEOUT=1800 check on_and_off_cycles_do_no_harm $cycles
TIMEOUT=600 check killing_xrayd_while_it_patches_does_no_harm $kills
