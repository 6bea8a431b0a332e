#!/usr/bin/env bash
# The counter runs on for 3 s that the system's clocks miss, as in a suspend or a migration.
# tests/unit/clocks.c has the jumps that only a simulation can make.
. "$(dirname "$0")/../lib.sh"

MISSED_NS=3000000000

# record_jump OTHERS_NS OPTIONS: one nap before the jump, one through it, and one after it in a new
# part. Sets $naps to the lengths that the program measured.
record_jump() {
	build_scripted_tracee
	compile "$CLANG" -O2 -D_GNU_SOURCE -shared -fPIC -o clocks.so "$SOURCE_DIR/tests/programs/jumping_clocks.c"
	printf '%-32s' '0 0' >missed
	MISSED=$PWD/missed LD_PRELOAD=$PWD/clocks.so ASAN_OPTIONS=verify_asan_link_order=0 start_xrayd --rotate-size 64K
	XRAYD_OPTIONS="clock=tsc $2" start traced ./scripted_tracee
	ask nap 10
	naps=("$REPLY")
	xrayctl flush "$pid"
	sleep 0.1 # for the worker to fall asleep, rather than be stopped between two clocks
	signal_collectors STOP
	ask nap $((MISSED_NS / 1000000 + 50))
	naps+=($((REPLY - MISSED_NS)))
	printf '%-32s' "$MISSED_NS $1" 1<>missed
	signal_collectors CONT
	ask alpha 20000
	ask nap 10
	naps+=("$REPLY")
	finish
	collected
}

# The program's own measure includes the call's sleds, and any wait for a CPU around them.
expect_nap() {
	expect "$1 >= 10000000 && $1 <= ${naps[$2]} + ${naps[$2]} / 100"
}

times_stay_right_after() {
	local calls

	record_jump "$2" "$3"
	xrayctl export -f csv --function nap "$OUT" 2>notes | tail -n +2 | cut -d , -f 8 >durations
	mapfile -t calls <durations
	expect_eq ${#calls[@]} 3
	expect_nap "${calls[0]}" 0
	expect_nap "${calls[1]}" 1
	expect_nap "${calls[2]}" 2
	expect_match notes "$1"
	expect_eq "$(xrayctl slowest nap -n 3 --json "$OUT" | query '[.slowest | sort_by(.start_ns)[].state] | @json')" \
		'[null,"spans a clock jump",null]'
	expect "$(fact nap max_ns) < ${calls[0]} + ${calls[2]}"
	expect_eq "$(info '.triggers | length')" 0
	expect_nap "$(TRACE=$(trace_files | tail -n 1) fact nap max_ns)" 2
}
check times_stay_right_after 'the machine was suspended for 3.00 s' 0 mode=stream
check times_stay_right_after 'the time stamp counter jumped forward by 3.00 s' $MISSED_NS 'mode=flight trigger=nap@2s'

# Only the program's clock jumps, so no clock note explains it.
calls_keep_their_lengths_after_the_clock_goes_back_in_mode() {
	build jump_back.c
	unshare -Ur ./jump_back || skip "this user may not make a time namespace"
	XRAYD_OPTIONS="clock=monotonic mode=$1" unshare -Ur traced ./jump_back
	collected
	xrayctl tree --json -m jump_back "$OUT" >tree.json
	expect_eq "$(query '[.. | select(.name? == "nap") | .total_ns >= 10000000] | @json' <tree.json)" '[true,true]'
	expect_eq "$(query '[.. | select(.state? == "spans a clock jump") | .name] | @json' <tree.json)" '["main","jump_back"]'
	expect_match tree.json 'jumps where no clock reading explains it'
}
check calls_keep_their_lengths_after_the_clock_goes_back_in_mode stream
check calls_keep_their_lengths_after_the_clock_goes_back_in_mode basic
