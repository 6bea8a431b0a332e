#!/usr/bin/env bash
# xrayctl calls, and captured values in the other commands. tests/programs/orders.c has the values.
. "$(dirname "$0")/../explain.sh"

# fails STATUS REGEX ARGUMENT...: of xrayctl calls.
fails() {
	expect_status "$1" xrayctl calls "${@:3}" "$OUT"
	expect_match stderr "$2"
	expect_empty stdout
}

ids() {
	answer '[.calls[].args.id]' calls serve "$@"
}

# groups NAME [FLAG...]: each value and its calls.
groups() {
	answer '[.groups[] | "\(.value)=\(.calls)"] | sort | join(" ")' calls serve --by "$@"
}

annotations_are_values() {
	build_orders
	xrayctl record -- ./orders
	expect_eq "$(groups user)" 'u0=10 u1=10 u2=10'
	expect_eq "$(groups odd --where user=u1 --where 'annotation=*, *')" '0=5 1=5'
	expect_eq "$(groups annotation --where odd=1 --where user=u1)" 'tea=1 user=u1, odd=1=5'
	expect_eq "$(answer '.calls[0] | [.args, .result, .annotations]' calls serve -s duration)" \
		'[{},null,["user=u1, odd=1","tea"]]'
	expect_eq "$(answer '[.groups[] | "\(.kind) \(.calls)"]' calls fetch --by annotation)" '["value 1","none 59"]'
	expect_match <(xrayctl calls serve -n 1) '^and 29 more$'
	fails 1 "named 'usr'; the names are: annotation$" serve --by usr
}
check annotations_are_values

rows_and_groups_agree_with_the_report() {
	write_trace trace.yaml 'f( 10 f( 1 ) ) 5 g( 7 ) f( 30 ) f( 2'
	expect_eq "$(answer '[.calls[] | [.start_ns, .duration_ns, .state]]' calls f trace.yaml)" \
		'[[0,11,null],[10,1,null],[23,30,null],[53,0,"never returned"]]'
	expect_eq "$(answer '[[.calls[] | .name], .omitted]' calls '*' -s duration -n 3 trace.yaml)" '[["f","f","g"],2]'
	expect_eq "$(answer '[.calls[].duration_ns]' calls f --min-duration 11ns trace.yaml)" '[11,30]'
	expect_match <(xrayctl calls '*' trace.yaml) '^0.000000016s +7 ns +1 +g +-$'
	OUT=trace.yaml fails 1 "named 'id', or any other: record with --args 'f'" f --where id=1
	OUT=trace.yaml fails 1 'no function in the trace matches' h
	OUT=trace.yaml fails 1 'is among those selected' f --min-duration 1s
	OUT=trace.yaml fails 2 'takes NAME=GLOB' f --where id
	OUT=trace.yaml fails 2 'start.*duration' f --sort size
}
check rows_and_groups_agree_with_the_report

memory_does_not_grow_with_the_calls() {
	need_unsanitized
	build_orders
	xrayctl record --when-full wait -- ./orders 250000
	prlimit --data=$((100 << 20)) xrayctl calls '*' "$OUT" | awk '/^ *[0-9.]+s / { wrong += $1 + 0 < last; last = $1 + 0; rows++ }
		END { print rows, wrong }' >counts
	expect_eq "$(<counts)" '750000 0'
	TMPDIR=/nonexistent expect_status 1 xrayctl calls '*' "$OUT"
	expect_match stderr nonexistent
	expect_empty stdout
}
check memory_does_not_grow_with_the_calls
