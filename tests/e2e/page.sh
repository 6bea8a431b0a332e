#!/usr/bin/env bash
# The HTML pages of export and diff. Starting a browser is slow, so one case plays all the scenes of
# tests/consumers/page/scenes.js, and the others read the page's data.
. "$(dirname "$0")/../explain.sh"
. "$(dirname "$0")/../page.sh"

write_sides() {
	local run

	mkdir before after
	for run in 1 2 3 4 5; do
		write_trace "before/xray-log.$run" "main( parse( 2000000 ) reply( 3000000 ) steady( 100000$run ) gone( 900000 ) )"
		write_trace "after/xray-log.$run" "main( parse( 4000000 ) reply( 2000000 ) steady( 100000$run ) )"
	done
}

write_many_functions() {
	local i words=

	for i in {1..300}; do
		words+="f$i( $i ) f$i( $i ) f$i( $((10 * i)) ) "
	done
	write_trace "$1" "$words"
}

the_whole_walk_works_by_keyboard() {
	need_axe
	build contention.c
	build templates.cpp -g
	xrayctl record -o locks --waits -- ./contention mutex
	xrayctl record -o long -- ./templates
	record_odd_service
	wait_for no_segments
	mv -f service program
	mv "$OUT" service
	write_sides
	write_trace exact.yaml 'main( large( 4000 leaf( 3000 ) ) 1000 small( leaf( 500 ) 1000 leaf( 500 ) ) )'
	xrayctl export -o exact.html exact.yaml
	write_many_functions 'many functions.yaml'
	echo 'const char *volatile kept; __attribute__((noinline)) void greet(const char *s) { kept = s; }
		int main(int count, char **words) { greet(words[count - 1]); return 0; }' >greet.c
	"$CLANG" -O0 -g -fxray-instrument -fxray-instruction-threshold=1 -o greet greet.c
	XRAYD_OPTIONS=follow_pointers=always xrayctl record -o spaced --args greet -- ./greet '  a   <b>&amp;</b> '
	use_page scenes >passed
	expect_eq "$(wc -l <passed)" 10
}
TIMEOUT=400 check the_whole_walk_works_by_keyboard

# The page searches for all functions in the same passes, and `slowest` for one.
every_function_has_the_calls_that_slowest_finds() {
	local label

	build "$1" -I"$SOURCE_DIR/include"
	xrayctl record -- "./${1%.*}" "${@:2}"
	xrayctl export -o page.html
	page_data page.html >data
	expect "$(query '.functions | length' <data) > 1"
	report '.functions[].label' >labels
	while read -r label; do
		diff <(answer '[.slowest[] | [.start_ns, .duration_ns, (.tree[] | .depth, .calls, .total_ns, .typical_ns)]]' \
			slowest "$label" -n 5) \
			<(jq -c --arg name "$label" '[.details[(.names | index($name)) / 3].slowest[] | [.start, .duration,
				(.tree | range(0; length; 8) as $i | .[$i, $i + 2, $i + 3, $i + 4])]]' data)
	done <labels
}
check every_function_has_the_calls_that_slowest_finds service.c
check every_function_has_the_calls_that_slowest_finds coroutines.c
check every_function_has_the_calls_that_slowest_finds exceptions.cpp

the_page_does_not_grow_with_the_events() {
	build threads.c
	traced ./threads
	expect "$(info .events) > 500000 && $(xrayctl export -f html | wc -c) < 200000"
}
check the_page_does_not_grow_with_the_events

past_its_limit_a_page_only_lists_the_longest_calls() {
	write_many_functions trace.yaml
	xrayctl export -o page.html trace.yaml
	page_data page.html >data
	expect_eq "$(query '[.details[] | select(.slowest[0].sentences)] | length' <data)" 250
	expect_eq "$(query '.details[0].slowest | map("\(.start) \(.duration) \(.tree)") | join(", ")' <data)" '2 10 null, 0 1 null'
}
check past_its_limit_a_page_only_lists_the_longest_calls

# Thread 1 makes one long call, during which 300 others make more.
a_timeline_keeps_the_slow_calls_thread_among_many() {
	local thread

	write_trace trace.yaml 'slow( 1000 )'
	write_trace quick.yaml '10 quick( 10 ) quick( 10 )'
	for thread in {2..301}; do
		sed -n "s/thread: 1,/thread: $thread,/p" quick.yaml
	done >>trace.yaml
	xrayctl export -o page.html trace.yaml
	# shellcheck disable=SC2016 # it is jq's variable
	expect_eq "$(page_data page.html | query '.details[1].slowest[0] as $call | .windows[$call.window] |
		"\($call.duration) \(any(.threads[]; .thread == $call.thread)) \(.omittedThreads + (.threads | length))"')" '1000 true 301'
}
check a_timeline_keeps_the_slow_calls_thread_among_many

diff_writes_its_page_beside_its_other_output() {
	write_sides
	xrayctl diff before after >table
	expect_status 1 xrayctl diff --html page.html --fail-if 10% before after
	diff table stdout
	expect_match <(page_data page.html | query '.notes[]') '1 only before \(gone\)'
	expect_eq "$(page_data page.html | jq -c .stacksTotal)" '[6900003,7000003]'

	xrayctl report --json before >baseline.json
	xrayctl diff --html page.html baseline.json after
	expect_eq "$(page_data page.html | jq -c '[.stacks, .functions[0].verdict]')" '[null,"worse"]'
}
check diff_writes_its_page_beside_its_other_output

the_diff_page_has_the_verdict_of_its_rules() {
	local status outcome words

	write_sides
	xrayctl diff --html page.html before after
	expect_eq "$(page_data page.html | query .gate)" null
	while read -r status outcome words; do
		# shellcheck disable=SC2086 # these are words
		expect_status "$status" xrayctl diff --html page.html $words
		expect_eq "$(page_data page.html | query .gate.outcome)" "$outcome"
		diff <(sed '/^xrayctl: warning/d; s/^xrayctl: //' stderr) <(page_data page.html | query '.gate.findings[]')
	done <<-'EOF'
		1 failed --fail-if 10% before after
		1 failed --fail-if total+500% --fail-if gone:10% --fail-if parse:10% before after
		0 passed --fail-if 500% before after
		0 doubtful --fail-if 10% before/xray-log.1 before/xray-log.2
		3 undecided --fail-if 10% --strict before/xray-log.1 before/xray-log.2
	EOF
}
check the_diff_page_has_the_verdict_of_its_rules

diff_refuses_to_write_over_an_input() {
	local input

	write_sides
	xrayctl report --json before >baseline.json
	for input in before/xray-log.1 after/xray-log.2; do
		expect_status 1 xrayctl diff --html "$input" before after
		expect_match stderr 'is an input'
		expect_match "$input" '^records:'
	done
	expect_status 1 xrayctl diff --html baseline.json baseline.json after
	expect_match stderr 'is an input'
	expect_status 1 xrayctl diff --html page.html before missing
	[[ ! -e page.html ]] || fail "a failed diff left a page"
	expect_status 2 xrayctl diff --html - before after
}
check diff_refuses_to_write_over_an_input
