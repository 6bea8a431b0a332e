#!/usr/bin/env bash
# The collector measures the clock's step, and the readers say for which calls that is too coarse.
. "$(dirname "$0")/../explain.sh"
. "$(dirname "$0")/../page.sh"
# shellcheck source=tests/browse.sh
. "$SOURCE_DIR/tests/browse.sh"

NOTE='the clock advances in steps of 100.* a call of under 400'

# record_with_step NS: the clock still has a tick for each nanosecond.
record_with_step() {
	build_scripted_tracee
	compile "$CLANG" -O2 -D_GNU_SOURCE -DSTEP_NS="$1" -shared -fPIC -o clock.so \
		"$SOURCE_DIR/tests/programs/coarse_clock.c"
	LD_PRELOAD=$PWD/clock.so ASAN_OPTIONS=verify_asan_link_order=0 start_xrayd
	XRAYD_OPTIONS=clock=monotonic play 'alpha 99' 'nap 5'
	collected
}

every_reader_says_that_the_clock_is_coarse() {
	local command

	record_with_step 100000
	expect_eq "$(info '"\(.clock_step_ns) \(.coarse_below_ns)"')" '100000 400000'
	expect_eq "$(fact alpha coarse) $(fact nap coarse)" 'true false'
	for command in report tree 'calls alpha'; do
		# shellcheck disable=SC2086 # two words
		expect_status 0 xrayctl $command "$OUT"
		expect_match stdout "^note: $NOTE"
		expect_match <(grep -v '^note' stdout) '\[coarse\]'
		expect_no_match stdout 'nap.*\[coarse\]'
	done
	expect_status 0 xrayctl export -o page.html "$OUT"
	expect_match stderr "$NOTE"
	page_data page.html >data
	expect_match data "$NOTE"
	expect_match data '"  \[coarse\]"'

	start_browser 200 30 "$OUT"
	see 'alpha  \[coarse\]'
	press i
	see "$NOTE"
	quit_browser
}
check every_reader_says_that_the_clock_is_coarse

# Any reading of the clock takes several such steps.
a_fine_clock_gets_no_note() {
	[[ $CPU == x86_64 ]] || skip "this machine's own clock may be coarse"
	record_with_step 2
	expect_eq "$(info '.clock_step_ns | . >= 2 and . < 19')" true
	expect_eq "$(info .coarse_below_ns) $(fact alpha coarse)" '0 false'
	expect_status 0 xrayctl report "$OUT"
	expect_no_match stdout 'coarse'
}
check a_fine_clock_gets_no_note
