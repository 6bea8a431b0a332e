#!/usr/bin/env bash
# The harness itself: each way in which a case can go wrong must be reported.
. "$(dirname "$0")/../lib.sh"

# run_case STATUS BODY: runs a test file whose one case is BODY.
run_case() {
	printf '. %q\ninner() { %s; }\nTIMEOUT=2 check inner\n' "$SOURCE_DIR/tests/lib.sh" "$2" >inner.sh
	XR_BUILD_DIR=$BUILD_DIR expect_status "$1" env -u XR_KEEP bash inner.sh
}

a_case_fails_on() {
	local -A bodies=(
		[a_failing_command]='false; true'
		[a_wrong_value]='expect_eq 1 2'
		[its_timeout]='sleep 60'
		[a_stray_daemon]='setsid -f sleep 60'
		[a_stray_segment]="touch \$XRAYD_DIR/xrayd.1.seg"
	)

	run_case 1 "${bodies[$1]}"
	expect_match stdout '^not ok 1 - inner$'
	expect_match stdout "$2"
}
check a_case_fails_on a_failing_command 'from: false'
check a_case_fails_on a_wrong_value "expected '2'"
check a_case_fails_on its_timeout 'not finished'
check a_case_fails_on a_stray_daemon 'left running'
check a_case_fails_on a_stray_segment 'left in XRAYD_DIR'

a_file_that_breaks_off_prints_no_plan() {
	run_case 1 'true; }; false; unreached() { true'
	expect_empty stdout
}
check a_file_that_breaks_off_prints_no_plan

a_skip_gives_its_reason() {
	run_case 0 'need no-such-program; false'
	expect_match stdout '^ok 1 - inner # SKIP no-such-program is not installed$'
}
check a_skip_gives_its_reason
