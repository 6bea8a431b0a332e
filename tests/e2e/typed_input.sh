#!/usr/bin/env bash
# Options, flags and file names as people type them; and their text in what we write.
. "$(dirname "$0")/../explain.sh"

the_program_stays_dormant_with() {
	build threads.c
	XRAYD_OPTIONS=$1 expect_status 0 traced ./threads 1 10
	collected
	[[ ! -e $OUT ]] || expect_eq "$(trace_files)" ''
	expect_eq "$(grep -c 'taken as start=off' stderr || true)" "$2"
}
check the_program_stays_dormant_with start=OFF 0
check the_program_stays_dormant_with Start=0 0
check the_program_stays_dormant_with start=of 1
check the_program_stays_dormant_with mode=flight,start=off 1

record_takes_any_spelling_and_leaves_the_arguments_alone() {
	build threads.c
	xrayctl record --start=YES --mode BASIC --compress=no ./threads 1 10
	expect_eq "$(od -An -td2 -N4 "$(trace_files)" | xargs)" '3 0'
	expect_eq "$(xrayctl record --compress=True echo --compress=no --compress=x)" '--compress=no --compress=x'
	expect_status 2 xrayctl record --compress=maybe true
	expect_match stderr "compress takes on or off, or no value, not 'maybe'"
	expect_status 2 xrayd --out "$OUT" --daemon=maybe
}
check record_takes_any_spelling_and_leaves_the_arguments_alone

# expect_same 'WORDS' 'WORDS': xrayctl prints the same for both.
expect_same() {
	local left right

	read -ra left <<<"$1"
	read -ra right <<<"$2"
	xrayctl "${left[@]}" trace.yaml >left
	xrayctl "${right[@]}" trace.yaml >right
	[[ -s left ]] || fail "no output from: $1"
	cmp left right
}

the_words_of_flags_have_any_letter_case() {
	write_trace trace.yaml 'main( 100 a( 900 ) b( 100 ) b( 100 ) )'
	expect_same 'report --sort CALLS' 'report --sort calls'
	expect_same 'report --json=OFF' 'report'
	expect_same 'report --json=yes' 'report --json'
	expect_same 'export -f Folded' 'export -f folded'
	expect_same 'account -f CSV -s Max -r DSC' 'account -f csv -s max -r dsc'
	expect_same 'convert -f YAML --symbolize=Yes' 'convert -f yaml --symbolize'
}
check the_words_of_flags_have_any_letter_case

file_extensions_have_any_letter_case() {
	mkdir copies
	cp "$DATA/formats/fdr.xray.zst" copies/APP.XRAY.ZST
	TRACE=copies expect_calls alpha 20
	xrayctl export -o CALLS.CSV copies
	expect_match CALLS.CSV '^host,process,'
}
check file_extensions_have_any_letter_case

# A name with DEL, the C1 control CSI, and a right-to-left override.
json_holds_no_control_character() {
	local name=$'a\x7fb\xc2\x9bc\xe2\x80\xaed' words

	write_trace trace.yaml 'f( 100 )'
	sed -i 's/function-name: f/function-name: "a\\x7fb\\x9bc\\u202ed"/' names.yaml
	for words in "$@"; do
		read -ra words <<<"$words"
		xrayctl "${words[@]}" trace.yaml >out.json
		LC_ALL=C expect_no_match out.json $'[\x7f-\xff]'
		expect_eq "$(jq --arg name "$name" 'any(.. | strings; . == $name)' out.json)" true
	done
}
check json_holds_no_control_character 'report --json' 'tree --json' 'export -f chrome' 'convert -f trace_event --symbolize'

both_csv_writers_guard_a_formula_after_a_space() {
	write_trace trace.yaml 'f( 100 )'
	sed -i 's/function-name: f/function-name: " =3+3"/' names.yaml
	expect_match <(xrayctl account -f csv trace.yaml) ",\"' =3\+3\"$"
	expect_match <(xrayctl export -f csv trace.yaml) ",' =3\+3,"
}
check both_csv_writers_guard_a_formula_after_a_space
