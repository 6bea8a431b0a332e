#!/usr/bin/env bash
# tree, slowest, last and frames.
. "$(dirname "$0")/../explain.sh"

# A tree's JSON in short: "depth:name:calls:total_ns" for each line.
BRIEF='map("\(.depth):\(.name // .kind):\(.calls):\(.total_ns)") | join(" ")'

tree_folds_repeats_and_calls_that_take_turns() {
	write_trace trace.yaml 'main( a( 1 ) a( 5 ) a( c( 2 ) ) b( 1 ) d( 2 ) b( 3 ) d( 4 ) 10 )'
	expect_eq "$(answer ".threads[0].tree | $BRIEF" tree trace.yaml)" \
		'0:main:1:28 1:a:2:6 1:a:1:2 2:c:1:2 1:b:2:4 1:d:2:6'
	expect_eq "$(answer '.threads[0].tree | length' tree --no-fold trace.yaml)" 9
	expect_status 0 xrayctl tree trace.yaml
	expect_match stdout '^0.000000000s +6 ns +6 ns    a  x 2 \(max 5 ns\)$'
	expect_match stdout ' b  x 2 .*in turn with the next 1'
}
check tree_folds_repeats_and_calls_that_take_turns

tree_says_what_its_limit_left_out() {
	write_trace trace.yaml 'main( a( 1 ) b( 1 ) c( 1 ) d( 1 ) )'
	expect_eq "$(answer "[.omitted, (.threads[0].tree | $BRIEF)]" tree -n 2 trace.yaml)" '[3,"0:main:1:4 1:a:1:1"]'
	expect_status 0 xrayctl tree -n 2 trace.yaml
	expect_match stdout '^and 3 more calls'
}
check tree_says_what_its_limit_left_out

tree_shows_events_and_arguments() {
	expect_status 0 xrayctl tree -m "$DATA/stock/map-clang22.yaml" "$DATA/stock/fdr-args-custom.xray"
	expect_match stdout 'with_arg\(long\)  arg=101$'
	expect_match stdout ' -- event: "hello"$'
}
check tree_shows_events_and_arguments

merged_trees_show_callers_and_callees() {
	write_trace trace.yaml 'main( a( x( 1 y( 2 ) ) ) b( x( 10 x( 20 ) ) ) a( 4 ) )'
	expect_eq "$(answer ".tree | $BRIEF" tree --merge trace.yaml)" \
		'0:main:1:37 1:b:1:30 2:x:1:30 3:x:1:20 1:a:2:7 2:x:1:3 3:y:1:2'
	expect_eq "$(answer ".tree | $BRIEF" tree --merge --min-percent 50 trace.yaml)" '0:main:1:37 1:b:1:30 2:x:1:30 3:x:1:20'
	expect_eq "$(answer ".callers, .tree | $BRIEF" tree --around x trace.yaml)" \
		$'0:x:2:33 1:b:1:30 2:main:1:30 1:a:1:3 2:main:1:3\n0:x:2:33 1:x:1:20 1:y:1:2'
}
check merged_trees_show_callers_and_callees

# The merged tree puts a, x and y side by side, at its last level.
around_finds_the_neighbours_of_a_very_deep_call() {
	write_trace trace.yaml "$(printf 'r( %.0s' {1..1100}) a( x( 1 y( 2 ) ) ) $(printf ') %.0s' {1..1100})"
	expect_eq "$(answer ".callers[:3], .tree | $BRIEF" tree --around x trace.yaml)" \
		$'0:x:1:3 1:a:1:3 2:r:1:3\n0:x:1:3 1:y:1:2'
}
check around_finds_the_neighbours_of_a_very_deep_call

slowest_blames_the_excess_and_not_the_largest_callee() {
	local usual='h( big( 1000 ) small( leaf( 10 ) ) )'

	write_trace trace.yaml "$usual $usual $usual h( big( 1000 ) small( leaf( 510 ) ) ) $usual"
	expect_eq "$(answer '.slowest[0] | [.duration_ns, .start_ns, .cause, (.tree[] | .typical_ns)]' \
		slowest h --min-percent 0 trace.yaml)" '[1510,3030,"leaf",1010,1000,10,10]'
	expect_eq "$(answer '.slowest | map(.cause)' slowest h -n 9 trace.yaml)" '["leaf",null,null,null,null]'
	expect_eq "$(answer '.slowest[0].tree | map(.name)' slowest small --depth 1 trace.yaml)" '["small"]'
	expect_eq "$(answer '.slowest[0].tree | map(.name)' slowest h --function leaf trace.yaml)" '["h","leaf"]'
}
check slowest_blames_the_excess_and_not_the_largest_callee

slowest_ranks_calls_that_were_not_seen_whole() {
	write_trace whole.yaml 'h( a( 1 ) 500 ) h( 5 ) h( 6 ) h( 90 a( 1 )'
	sed 3d whole.yaml >trace.yaml
	expect_eq "$(answer '.slowest[:2] | map([.duration_ns, .state])' slowest h trace.yaml)" \
		'[[501,"begun earlier"],[91,"never returned"]]'
	expect_status 0 xrayctl slowest h trace.yaml
	expect_match stdout '^#1  at least 501 ns'
}
check slowest_ranks_calls_that_were_not_seen_whole

slowest_finds_the_slow_request_of_a_real_program() {
	record_service
	expect_eq "$(answer '.slowest[0] | [.thread, .cause, .marks[0].text, .duration_ns]' slowest handle)" \
		"[\"unlucky\",\"reload\",\"request 150 missed the cache\",$(fact handle max_ns)]"
	expect_eq "$(answer '.functions[0] | [.calls, .p50_ns]' slowest handle)" "[400,$(fact handle p50_ns)]"
	expect_eq "$(answer '.slowest | map(.thread) | unique' slowest handle --thread lucky)" '["lucky"]'
	expect_status 0 xrayctl slowest handle
	expect_match stdout 'cause: reload took .*a typical call does not go there'
}
check slowest_finds_the_slow_request_of_a_real_program

last_shows_where_a_program_died() {
	build_service
	expect_status 137 xrayctl record -- ./service crash
	expect_eq "$(answer '.threads[0] | [(.stack | map(.name)), (.tree[-1] | .name, .calls)]' last)" \
		'[["fail","main"],"parse",1000]'
	expect_eq "$(answer '.threads[1:] | map([(.stack | length), (.tree | length)])' last -n 7)" '[[0,7],[0,7]]'
	expect_status 0 xrayctl last
	expect_match stdout 'fail  \[never returned\]'
	expect_match stdout '^note: 2 calls unfinished'
}
check last_shows_where_a_program_died

last_shows_where_a_program_hangs() {
	build_service
	start_xrayd
	XRAYD_OPTIONS=mode=flight start traced ./service hang
	ask
	sleep 0.3
	xrayctl flush "$pid"
	expect_eq "$(answer '.threads[0] | [(.stack | map(.name)), .silent_ns >= 3e8]' last)" '[["fail","main"],true]'
	finish
	collected
}
check last_shows_where_a_program_hangs

last_looks_back_from_the_end_of_a_window() {
	write_trace trace.yaml 'main( 1 a( 1 ) r( 1 r( 1 r( 10 ) ) ) b( 1 ) )'
	expect_eq "$(answer '.threads[0].stack | map([.name, .calls])' last --to 8ns trace.yaml)" '[["r",3],["main",1]]'
}
check last_looks_back_from_the_end_of_a_window

frames_that_lack_a_part_are_marked() {
	build broken_frames.c -I"$SOURCE_DIR/include"
	traced ./broken_frames
	expect_eq "$(answer '.frames | map([.label, .calls, .annotations, .incomplete])' frames --all)" \
		'[["",2,0,true],["whole",2,1,false],["endless",1,0,true],["paused",0,0,true],["last",1,0,true]]'
	expect_eq "$(answer '.frame.tree | map(.name // .text)' frames --frame 2)" '["main","draw","drawn"]'
	expect_eq "$(answer '.frame.tree | map(.name // .text)' frames --frame 2 --min-duration 1h)" '[]'
	expect_status 0 xrayctl frames
	expect_match stdout '^5 frames, 4 incomplete'
	expect_match stdout '\[incomplete\] endless$'
	expect_status 1 xrayctl frames --frame 6
	expect_match stderr 'no frame 6: the last is 5'
}
check frames_that_lack_a_part_are_marked

COMMANDS=(tree 'tree --merge' 'tree --around *' 'slowest main --min-percent 0' 'last -n 99' 'frames --min-percent 0'
	'diff -n 0 xray.data')

# run_each FUNCTION: gives it the words of each command in turn.
run_each() {
	local command words

	for command in "${COMMANDS[@]}"; do
		read -ra words <<<"$command"
		"$1" "${words[@]}" xray.data
	done
}

shows_odd_names() {
	expect_status 0 xrayctl "$@"
	iconv -f UTF-8 -t UTF-32 stdout >/dev/null
	expect_no_match stdout '[[:cntrl:]]'
	expect_match stdout 'two\\nlines'
	expect_match stdout '\\x1b\[31mred'
	expect_status 0 xrayctl "$@" --json
	iconv -f UTF-8 -t UTF-32 stdout >/dev/null
	expect_eq "$(jq 'any(..; . == "two\nlines")' stdout)" true
}

odd_names_stay_text() {
	record_odd_service
	run_each shows_odd_names
}
check odd_names_stay_text

shows_loss() {
	expect_status 0 xrayctl "$@"
	expect_match stdout '^note: .*events lost'
	expect "$(answer '(.before // .).lost_events' "$@") > 0"
}

loss_is_always_shown() {
	build threads.c
	XRAYD_OPTIONS='mode=flight buffer=256K' traced ./threads
	COMMANDS=(tree 'tree --merge' 'slowest work' last 'diff xray.data')
	run_each shows_loss
}
check loss_is_always_shown

colour_and_width_are_for_terminals() {
	need script
	record_service
	TERM=xterm script -qec 'stty cols 70; xrayctl slowest handle xray.data' /dev/null >coloured
	expect_match coloured $'\e\\[31m\\* +reload'
	NO_COLOR=1 TERM=xterm script -qec 'stty cols 60; xrayctl tree xray.data' /dev/null >plain
	expect_no_match plain $'\e|.{62}'
}
check colour_and_width_are_for_terminals

a_very_deep_stack_gives_output_of_a_sane_size() {
	local format

	write_trace trace.yaml "$(printf 'r( 1 %.0s' {1..20000})"
	expect "$(xrayctl tree trace.yaml | wc -c) < 20000 * 200"
	expect_eq "$(answer '.tree | [length, (map(.calls) | add), .[0].total_ns]' tree --merge trace.yaml)" '[1000,20000,19999]'
	for format in folded pprof svg html; do
		expect "$(xrayctl export -f $format trace.yaml | wc -c) < 2000000"
	done
}
check a_very_deep_stack_gives_output_of_a_sane_size

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	expect_status "$1" xrayctl "${@:3}"
	expect_match stderr "$2"
	expect_empty stdout
}

mistakes_are_explained() {
	write_trace trace.yaml 'handle( 1 )'
	refuses 2 'name a function' slowest
	refuses 1 'did you mean handle' slowest handel trace.yaml
	refuses 1 'no call of .handle. is among those selected' slowest handle --min-duration 1s trace.yaml
	refuses 2 'from 1 to 1000' slowest handle -n 0 trace.yaml
	refuses 2 'from 0 to 100' tree --merge --min-percent 101 trace.yaml
	refuses 2 'needs --merge' tree --min-percent 1 trace.yaml
	refuses 1 'no function .* matches' tree --around absent --json trace.yaml
	refuses 1 'xrayd_frame_begin' frames trace.yaml
	refuses 2 'choose a format' export trace.yaml
	refuses 2 "not 'xml'" export -f xml trace.yaml
	refuses 1 'is an input' export -f csv -o trace.yaml trace.yaml
	refuses 1 'No space left' export -f csv -o /dev/full trace.yaml
	refuses 2 'name two traces' diff trace.yaml
	refuses 2 'takes a rule' diff --fail-if self trace.yaml trace.yaml
	refuses 2 "not 'speed'" diff --fail-if speed+1% trace.yaml trace.yaml
}
check mistakes_are_explained
