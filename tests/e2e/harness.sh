#!/usr/bin/env bash
# The harness itself: each way in which a case can go wrong must be reported.
. "$(dirname "$0")/../lib.sh"

# run_file STATUS BODY: runs a test file whose one case is BODY.
run_file() {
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

	run_file 1 "${bodies[$1]}"
	expect_match stdout '^not ok 1 - inner$'
	expect_match stdout "$2"
}
check a_case_fails_on a_failing_command 'from: false'
check a_case_fails_on a_wrong_value "expected '2'"
check a_case_fails_on its_timeout 'not finished'
check a_case_fails_on a_stray_daemon 'left running'
check a_case_fails_on a_stray_segment 'left in XRAYD_DIR'

a_status_is_not_lost_in() {
	run_file 1 "$1"
	expect_match stdout '^not ok 1 - inner$'
	expect_match stdout 'FAILED: status 1 from'
}
# shellcheck disable=SC2016 # for the inner shell
for body in 'cat <(false)' 'echo "$(false)"' 'local x=$(false)' 'false | cat' 'expect_empty <(false | cat)' \
	'expect_match <(seq 99999; false) 1' 'for x in $(false); do true; done' 'mapfile x < <(false)' \
	'true <(sleep 0.2; false)' 'echo "$(false)" 2>/dev/null; skip later'; do
	check a_status_is_not_lost_in "$body"
done

a_failure_that_the_case_expects_is_none() {
	# shellcheck disable=SC2016 # for the inner shell
	run_file 0 'head -n 1 <(yes); x=$(false) || true; late() { (($(cat file || ! echo 1 >file) + 0)); }; wait_for late'
}
check a_failure_that_the_case_expects_is_none

# dropped_statuses FILE...: the lines on which bash would hide a failure from the ERR trap. They have a
# substitution before "|| fail", a pipe after "!", or a "!" whose result nothing reads.
dropped_statuses() {
	awk 'function report() { print FILENAME ":" FNR ": " line }
		negated && !/^[\t ]*}/ { print negated }
		{ negated = ""; line = line $0 }
		/(\\|\|)$/ { next }
		{ test = line; sub(/^[\t ]*/, "", test) }
		test !~ /^#/ && sub(/\|\|[\t \\]*fail .*/, "", test) {
			sub(/^[A-Za-z_]+=\$\(/, "", test)
			if (test ~ /<\(|\$\([^(<]|^! .* \| /)
				report()
		}
		line ~ /^[\t ]*! / && line !~ /\|\||&&/ { negated = FILENAME ":" FNR ": " line }
		{ line = "" }' "$@"
}

no_test_drops_a_status_that_the_harness_cannot_see() {
	# shellcheck disable=SC2016 # they are text
	printf '%s || fail x\n' 'diff <(a) b' '[[ $(a) ]]' '! a | grep b' 'x=$(a)' a >sample
	printf '%s\n' '! a' b '! a' '}' >>sample
	expect_eq "$(dropped_statuses sample | cut -d : -f 2 | xargs)" '1 2 3 6'
	expect_empty <(dropped_statuses "$SOURCE_DIR"/{tests,tests/e2e,bench,bench/sections}/*.sh)
}
check no_test_drops_a_status_that_the_harness_cannot_see

a_stubbed_run_reports() {
	XR_STUBS=1 run_file "$1" "$2"
	expect_match stdout "$3"
}
check a_stubbed_run_reports 1 'xrayctl ps || true' 'only exits with status 1'
check a_stubbed_run_reports 1 'xrayctl ps' 'only exits with status 0'
check a_stubbed_run_reports 0 'xrayctl ps | grep .' '^ok 1 - inner$'
check a_stubbed_run_reports 0 true 'SKIP it does not use xrayctl'

a_file_that_breaks_off_prints_no_plan() {
	run_file 1 'true; }; false; unreached() { true'
	expect_empty stdout
}
check a_file_that_breaks_off_prints_no_plan

a_skip_gives_its_reason() {
	run_file 0 'need no-such-program; false'
	expect_match stdout '^ok 1 - inner # SKIP no-such-program is not installed$'
}
check a_skip_gives_its_reason

only_a_listed_skip_is_allowed() {
	local check_skips=$SOURCE_DIR/scripts/check-skips

	run_file 0 'need no-such-program'
	mv stdout inner.log
	printf '%s\n' '# a comment' '' 'inner\.sh: inner: no-such-program' 'other\.sh: .*' >allowed
	expect_status 1 "$check_skips" allowed inner.log
	expect_eq "$(<stdout)" 'inner.sh: inner: no-such-program is not installed'
	echo 'inner\.sh: .*: no-such-program is not installed' >>allowed
	expect_status 0 "$check_skips" allowed inner.log
	echo 'ok 1 - inner' >passed.log
	expect_status 0 "$check_skips" /dev/null passed.log
	expect_status 2 "$check_skips" allowed absent.log
}
check only_a_listed_skip_is_allowed

# Makes ./counting-cc, a compiler that adds a line to ../compilations each time that it compiles.
write_counting_compiler() {
	printf '#!/bin/sh\n[ "$%d" = -MM ] || echo >>%q\nexec cc "$@"\n' 1 "$PWD/../compilations" >counting-cc
	chmod +x counting-cc
}

# expect_compiled STATUS COMPILATIONS [FLAG...]: the program's status, and the compiler's runs so far.
expect_compiled() {
	compile-once ../cache ./counting-cc -o program program.c "${@:3}"
	expect_status "$1" ./program
	expect_eq "$(wc -l <../compilations)" "$2"
}

a_program_is_compiled_again_only_when_an_input_changes() {
	write_counting_compiler
	printf '#include "status.h"\nint main(void) { return STATUS + EXTRA; }\n' >program.c
	echo '#define STATUS 1' >status.h
	expect_compiled 1 1 -DEXTRA=0
	echo damage >program
	expect_compiled 1 1 -DEXTRA=0
	rm program
	expect_compiled 1 1 -DEXTRA=0
	expect_compiled 3 2 -DEXTRA=2
	echo '#define STATUS 2' >status.h
	expect_compiled 4 3 -DEXTRA=2
	sed -i 's/+/-/' program.c
	expect_compiled 0 4 -DEXTRA=2
	expect_compiled 0 5 -DEXTRA=2 -Wl,-Map=map
	rm map
	expect_compiled 0 6 -DEXTRA=2 -Wl,-Map=map
	[[ -s map ]]
}
check a_program_is_compiled_again_only_when_an_input_changes

cases_that_run_at_once_share_one_compilation() {
	local i jobs=()

	write_counting_compiler
	echo 'int main(void) { return 7; }' >program.c
	for i in 1 2 3 4; do
		mkdir $i
		env -C $i compile-once ../../cache ../counting-cc -o program ../program.c &
		jobs+=($!)
	done
	for i in 1 2 3 4; do
		wait "${jobs[i - 1]}"
		expect_status 7 $i/program
	done
	expect_eq "$(wc -l <../compilations)" 1
}
check cases_that_run_at_once_share_one_compilation
