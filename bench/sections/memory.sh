#!/usr/bin/env bash
# The peak memory and the time of every reader, on traces of 1 and 10 million events.
# EVENTS sets the smaller size, and READERS is a regular expression that chooses among the readers.
. "$(dirname "$0")/../lib.sh"

EVENTS=${EVENTS:-1000000}
section "Readers at $EVENTS events and at ten times as many: peak memory, and CPU time"
build many_stacks.c -I"$SOURCE_DIR/include"
build take_turns.c

# measure TRACE ARGUMENT...: sets $cpu and $mib. What xrayctl prints goes nowhere.
measure() {
	local TIMEFORMAT=%3U+%3S

	{ time command time -f %M -o kib xrayctl "${@:2}" "$1" >/dev/null 2>stderr; } 2>seconds ||
		fail "$*: $(<stderr)"
	cpu=$(<seconds) mib="$(<kib) / 1024"
}

# compare KIND READER...: each reader is a command with its flags.
compare() {
	local reader words small_cpu small_mib

	for reader in "${@:2}"; do
		[[ $reader =~ ${READERS:-} ]] || continue
		read -ra words <<<"$reader"
		measure "$1-small" "${words[@]}"
		small_cpu=$cpu small_mib=$mib
		measure "$1-large" "${words[@]}"
		sample "$1: $reader" "$mib" MiB "$small_mib" small
		sample "  $1: $reader, time" "$cpu" s "$small_cpu" small
	done
}

# record_both KIND PROGRAM COUNT [ARGUMENT]
record_both() {
	xrayctl record --when-full wait -o "$1-small" -- "./$2" "$3" "${@:4}" 2>stderr
	xrayctl record --when-full wait -o "$1-large" -- "./$2" $(($3 * 10)) "${@:4}" 2>stderr
}

# A frame has four calls and two marks. In the other traces, nearly every call has a new stack.
record_both frames many_stacks $((EVENTS * 4 / 10)) frames
record_both stacks many_stacks $((EVENTS / 2))
compare frames report info last frames 'frames -a' tree 'tree -n 0' 'calls step0' 'slowest step0' \
	'export -f '{perfetto,chrome,csv,html} account
compare stacks 'tree --merge' 'tree --around step5' 'slowest main' \
	'export -f '{folded,svg,pprof,html} stack graph 'convert -f trace_event'

# A round has four turns, and a turn has eight events and a context switch or two.
XRAYD_OPTIONS=waits=on record_both waits take_turns $((EVENTS / 32))
compare waits report last locks 'slowest take_turn' 'export -f '{perfetto,html}
