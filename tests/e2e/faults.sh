#!/usr/bin/env bash
# Kills the program, a worker or the supervisor at random moments. XR_SEED picks the sequence.
. "$(dirname "$0")/../lib.sh"

start_program() {
	generation=$((generation + 1))
	XRAYD_OPTIONS='buffer=512K collector=none' traced ./serials "done.$generation" 2>>program.log &
	programs+=($!)
	wait_for test -s "done.$generation"
}

kill_something() {
	local workers pick=$RANDOM

	case $((RANDOM % 4)) in
	0)
		kill -KILL "${programs[-1]}"
		wait "${programs[-1]}" || true
		start_program
		;;
	1)
		kill -KILL "$xrayd_pid"
		wait "$xrayd_pid" || true
		sleep "$((RANDOM % 100))e-3"
		start_xrayd "${xrayd_flags[@]}"
		;;
	*)
		mapfile -t workers < <(children "$xrayd_pid")
		((${#workers[@]} == 0)) || kill -KILL "${workers[pick % ${#workers[@]}]}" || true
		;;
	esac 2>/dev/null
}

# The serials are read from the files' bytes, so that no counter of the collector's is taken on trust.
audit() {
	local serials emitted file events lost

	read -r serials emitted < <(od -An -td8 "done.$2")
	mkdir "of.$2"
	for file in $(trace_files "$1"); do
		xrayctl info "$file" >/dev/null
		ln "$file" "of.$2"
		zstd -dcf "$file"
	done >bytes
	[[ -s bytes ]] || {
		expect_eq "$emitted" 0
		return
	}
	grep -ao '<serial [0-9]*>' bytes | sort >found || true
	expect_empty <(uniq -d found)
	read -r events lost < <(TRACE=of.$2 info '"\(.events) \(.lost_events)"')
	# The kill may have come between an event and the program's note of it.
	expect "$events + $lost >= $emitted && $events + $lost <= $emitted + 3"
	expect "$serials - $(wc -l <found) <= $lost"
	total=$((total + events)) total_lost=$((total_lost + lost))
}

every_event_is_on_disk_once_or_counted_as_lost() {
	local kills=$1 xrayd_flags=(--rotate-size 1M "${@:2}") programs=() generation=0 total=0 total_lost=0 i

	build serials.c -fxray-always-emit-customevents
	RANDOM=${XR_SEED:-1}
	start_xrayd "${xrayd_flags[@]}"
	start_program
	for ((i = 0; i < kills; i++)); do
		sleep "$((RANDOM % 150))e-3"
		((RANDOM % 3)) || kill -USR2 "$xrayd_pid"
		kill_something
	done
	kill -TERM "${programs[-1]}"
	wait "${programs[-1]}"
	collected
	for i in "${!programs[@]}"; do
		audit "${programs[i]}" $((i + 1))
	done
	note "$kills kills, $generation programs: $total events on disk, $total_lost lost"
	expect "$total > 0"
}
kills=${XR_STRESS:+200}
TIMEOUT=600 check every_event_is_on_disk_once_or_counted_as_lost "${kills:-25}"
TIMEOUT=600 check every_event_is_on_disk_once_or_counted_as_lost "${kills:-25}" --compress
