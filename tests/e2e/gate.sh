#!/usr/bin/env bash
# xrayctl diff --strict, and baselines. Times are scripted; make diff-trials uses real runs.
. "$(dirname "$0")/../explain.sh"

# write_runs FOLDER FIRST STEP WORDS...: one run for each WORDS. The first is dated FIRST, in
# seconds, and each of the others STEP later.
write_runs() {
	local run=0 words

	mkdir "$1"
	for words in "${@:4}"; do
		write_trace "$1/xray-log.$run" "$words"
		touch -d "@$((1000000 + $2 + $3 * run))" "$1/xray-log.$run"
		run=$((run + 1))
	done
}

# one_call FOLDER FIRST STEP NS...: in each run, f is called once and takes that long.
one_call() {
	local ns runs=()

	for ns in "${@:4}"; do runs+=("f( $ns )"); done
	write_runs "${@:1:3}" "${runs[@]}"
}

# ten_calls FOLDER NS LAST_NS...: in each run, nine calls of f take NS and the tenth LAST_NS.
ten_calls() {
	local last runs=()

	for last in "${@:3}"; do runs+=("$(printf "f( $2 ) %.0s" {1..9}) f( $last )"); done
	write_runs "$1" 0 0 "${runs[@]}"
}

gate() {
	expect_status "$1" xrayctl diff --strict --fail-if 10% "${@:2}"
}

strict_has_three_outcomes() {
	one_call before 0 0 1000 1010 990 1005 995
	one_call again 0 0 1003 992 1008 998 1001
	one_call slower 0 0 1250 1260 1240 1255 1245
	one_call noisy 0 0 700 1500 1250 900 1800
	gate 0 before again
	expect_empty stderr
	gate 0 slower before
	gate 1 before slower
	gate 3 before noisy
	expect_match stderr 'cannot tell for f: it changed by \+25.0%'
	expect_match stderr 'about [0-9]+ more runs of each side would settle it'
	gate 3 --json before noisy
	expect_eq "$(jq -c '[.undecided[].name, .failures, .more_runs > 5]' stdout)" '["f",[],true]'
	expect_status 0 xrayctl diff --fail-if 10% before noisy
	expect_status 2 xrayctl diff --strict before again
}
check strict_has_three_outcomes

noise_that_could_hide_a_rise_is_no_pass() {
	one_call before 0 0 1000 600 1400 800 1200
	gate 3 before before
	expect_match stdout ' same +f$'
}
check noise_that_could_hide_a_rise_is_no_pass

a_failure_outranks_a_doubt() {
	write_runs before 0 0 'f( 1000 ) g( 100 )' 'f( 1001 ) g( 900 )' 'f( 1002 ) g( 500 )'
	write_runs after 0 0 'f( 2000 ) g( 900 )' 'f( 2001 ) g( 100 )' 'f( 2002 ) g( 500 )'
	expect_status 3 xrayctl diff --strict --fail-if g:10% before after
	expect_status 1 xrayctl diff --strict --fail-if g:10% --fail-if f:10% before after
}
check a_failure_outranks_a_doubt

one_run_a_side_settles_nothing() {
	one_call before 0 0 1000
	one_call after 0 0 1200
	gate 3 before after
	expect_match stderr 'about 4 more runs'
	gate 3 before before
}
check one_run_a_side_settles_nothing

one_disturbed_run_in_five_is_left_out() {
	one_call before 0 0 1000 9000 990 1005 995
	one_call again 0 0 1003 992 1008 7000 1001
	one_call slower 0 0 1250 1260 8000 1255 1245
	gate 0 before again
	gate 1 before slower
}
check one_disturbed_run_in_five_is_left_out

interleaved_runs_cancel_drift() {
	one_call before 0 2 1000 1300 1150 1450 1600
	one_call again 1 2 1004 1295 1153 1448 1603
	one_call slower 1 2 1300 1605 1448 1752 1900
	one_call later 100 2 1300 1605 1448 1752 1900
	gate 0 before again
	expect_match stdout 'runs: 5 and 5, paired'
	gate 1 before slower
	gate 3 before later
	expect_match stdout 'not interleaved'
}
check interleaved_runs_cancel_drift

capping_shows_a_rise_that_preemption_hides() {
	ten_calls before 1000 30000 1000 60000 9000 20000
	ten_calls again 1000 5000 50000 25000 1000 70000
	ten_calls slower 1250 5000 50000 15000 1250 70000
	gate 1 before slower
	expect_match stdout ' worse +\[capped: \+25.0%\] f$'
	expect_status 1 xrayctl diff --strict --fail-if total+10% --json before slower
	expect_eq "$(jq '.failures[].capped_change' stdout)" 0.25
	gate 3 before again
	expect_match stderr 'fail-if p50\+10% leaves those out'
	expect_status 0 xrayctl diff --strict --fail-if p50+10% before again
}
check capping_shows_a_rise_that_preemption_hides

capping_hides_no_rise_and_invents_none() {
	ten_calls before 1000 1000 1010 1005
	ten_calls slow_tail 1000 3500 3510 3505
	gate 1 before slow_tail

	# The short calls are slower, but they are too small a part of the function.
	ten_calls heavy 100 100000 100010 100005
	ten_calls heavy_still 150 100000 100010 100005
	gate 0 heavy heavy_still

	# The short calls are gone, which raises the median.
	write_runs many 0 0 'f( 1 ) f( 1 ) f( 1 ) f( 1000 ) f( 1000 ) f( 1 ) f( '{1000,9000,5000}' )'
	write_runs few 0 0 'f( 1000 ) f( 1000 ) f( '{9000,1000,5000}' )'
	gate 3 many few
}
check capping_hides_no_rise_and_invents_none

different_functions_get_a_warning() {
	write_runs before 0 0 'f( 100 helper( 900 ) )'{,,}
	write_runs after 0 0 'f( 1000 )'{,,}
	expect_status 0 xrayctl diff --json before after
	expect_match stderr 'trace different functions: 1 only before \(helper\)'
	expect_eq "$(jq -c '[.before.only_here, .after.only_here]' stdout)" '[["helper"],[]]'
	expect_status 3 xrayctl diff --strict --fail-if helper:10% before after
	expect_match stderr 'helper: it is not in the later runs'
	expect_status 0 xrayctl diff before before
	expect_empty stderr
}
check different_functions_get_a_warning

lost_events_are_no_pass() {
	build threads.c
	for _ in 1 2 3; do
		xrayctl record -o whole -- ./threads
		xrayctl record -o cut -- ./threads
	done
	expect_status 0 xrayctl diff --strict --fail-if calls+0% whole cut
	truncate -s -100 "$(find cut -name '*.xray' | head -n 1)"
	xrayctl report --json cut >cut.json
	for side in cut cut.json; do
		expect_status 3 xrayctl diff --strict --fail-if calls+900% whole $side
		expect_match stderr "'after' side lacks some of its events"
	done
}
check lost_events_are_no_pass

a_baseline_gives_what_its_traces_give() {
	local metric filter='[.paired, .before.runs, .before.traced_ns, .functions]'

	write_runs before 0 2 'main( f( 1000 ) f( '{1000,5000,1010,3000}' ) )' 'main( f( 990 ) f( 995 ) rare( 5 ) )'
	write_runs after 1 2 'main( f( 1250 ) f( '{1250,5000,1260,3000,1255}' ) )'
	xrayctl report --json before >baseline.json
	for metric in self total calls p50 p99; do
		answer "$filter" diff --metric $metric before after >from_traces
		answer "$filter" diff --metric $metric baseline.json after >from_baseline
		cmp from_traces from_baseline
	done
	expect_match from_baseline '^\[true,5,'

	# Neither its name nor the way that an editor saved it matters.
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' baseline.json >windows
	iconv -t UTF-16 baseline.json >wide
	jq -cS . baseline.json >sorted.JSON
	for file in windows wide sorted.JSON; do
		answer "$filter" diff --metric p99 $file after | cmp - from_traces
	done
}
check a_baseline_gives_what_its_traces_give

a_baseline_with_less_in_it_is_not_misread() {
	write_runs before 0 0 'f( '{1000,1010,990,1005,995}' ) g( 500 )'
	write_runs slower 0 0 'f( '{1250,1260,1240,1255,1245}' ) g( 500 )'
	xrayctl report --json before >full.json

	xrayctl report --json --top 1 before >top.json
	gate 0 top.json before
	expect_match stderr 'lists only some functions'

	jq 'del(.by_run, .functions[].by_run)' full.json >mean.json
	gate 0 mean.json before
	gate 1 mean.json slower

	# As the first release wrote it: five runs added up, and nothing to say so.
	jq 'del(.runs)' mean.json >summed.json
	gate 3 summed.json slower
	expect_match stderr 'summed.json seems to add up several runs'

	gate 0 --skip g full.json before
	expect_match stderr 'selectors do not apply to full.json'
}
check a_baseline_with_less_in_it_is_not_misread

a_bad_baseline_is_refused_with_the_cause() {
	local edit

	one_call runs 0 0 1000 1010
	xrayctl report --json runs >good.json
	head -c 100 good.json >cut.json
	cat good.json good.json >twice.json
	xrayctl info --json runs >info.json
	: >empty.json
	for file in cut twice empty; do
		gate 1 $file.json runs
		expect_match stderr "$file.json is not one JSON object"
	done
	gate 1 info.json runs
	expect_match stderr "not the output of 'xrayctl report --json'"
	gate 1 absent.json runs
	expect_match stderr 'absent.json: No such file'
	for edit in '.functions[0].by_run.self_ns = [1]' '.functions[0].by_run.calls[0] = -1' \
		'.functions[0] = 7' '.functions = []' '.runs = 1e9' '.by_run.start_ns = null' \
		'del(.by_run) | .functions[0].self_ns = "5"'; do
		jq "$edit" good.json >edited.json
		gate 1 edited.json runs
		expect_match stderr '^xrayctl: edited.json'
		expect_empty stdout
	done
}
check a_bad_baseline_is_refused_with_the_cause
