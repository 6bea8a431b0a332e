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

values_types_and_lines_outlive_the_binary() {
	record_orders
	rm orders
	expect_eq "$(answer '.calls[4] | [.args, .result]' calls serve)" \
		'[{"id":4,"size":"MEDIUM","order->item":"cake","order->next->item":null},-41]'
	expect_eq "$(answer '.functions[0] | [.file, .line > 30, .types.id, .types.result]' calls serve)" \
		'["orders.c",true,"int","long"]'
	xrayctl calls serve -n 5 >table
	expect_match table '^serve at .*orders.c:[0-9]+: id \(int\), size \(.*size\), '
	expect_match table ' id=4, size=MEDIUM, order->item="cake", order->next->item=null -> -41  annotation: "user=u1, odd=0"$'
}
check values_types_and_lines_outlive_the_binary

where_and_by_choose_by_value() {
	record_orders
	expect_eq "$(ids --where 'id=?5')" '[15,25]'
	expect_eq "$(ids --where size=LARGE --where 'order->item=t*' --where 'id=1*')" '[11,17]'
	expect_eq "$(ids --where size=2 -n 2)" '[2,5]'
	expect_eq "$(ids --where result=-41)" '[4]'
	expect_eq "$(ids --where id=99)" '[]'
	expect_eq "$(ids --sort duration -n 1)" '[13]'
	expect_eq "$(groups 'order->item')" 'cake=15 tea=15'
	expect_eq "$(groups 'order->next->item')" 'null=30'
	expect_eq "$(answer '.groups[0] | [.value, .calls, .max_ns]' calls serve --by size)" "[\"MEDIUM\",10,$(fact serve max_ns)]"
	expect_eq "$(answer '.groups[] | select(.value == "SMALL") | .p50_ns' calls serve --by size)" \
		"$(answer '[.calls[].duration_ns] | sort[5]' calls serve --where size=SMALL)"
	fails 1 "named 'idd'; the names are: id, size, order->item, order->next->item, result, annotation$" serve --where idd=1
}
check where_and_by_choose_by_value

slowest_and_tree_show_values() {
	record_orders
	xrayctl slowest serve -n 1 >shown
	expect_match shown '^    values: id=13, size=MEDIUM, order->item="tea", .* -> -131$'
	expect_match shown '^    the longest of 2 calls of fetch took .*: item="tea", delay_us=200000 -> 3$'
	expect_eq "$(answer '.slowest[0] | [.args.id, .result, .callees[0].args.delay_us]' slowest serve)" '[13,-131,200000]'
	expect_match <(xrayctl tree) '  serve  id=29, size=LARGE, .* -> -292$'
	expect_eq "$(answer '[.threads[0].tree[] | select(.name == "serve") | .args.id] | length' tree)" 30
	# Only calls with equal values fold.
	expect_eq "$(answer '[.threads[0].tree[] | select(.name) | [.args.item, .calls]][:2]' tree --function fetch)" \
		'[["menu",1],["cake",1]]'
}
check slowest_and_tree_show_values

last_shows_the_arguments_of_the_calls_that_crashed() {
	build_orders
	expect_status 137 xrayctl record "${ORDER_VALUES[@]}" -- ./orders crash
	expect_eq "$(answer '.threads[0].stack | [.[0].args.delay_us, .[1].args.id, .[1].result, .[1].unavailable]' last)" \
		'[200000,13,null,["result"]]'
	expect_match <(xrayctl last) 'fetch  item="tea", delay_us=200000$'
	expect_match <(xrayctl calls serve --by size) ' MEDIUM  \[1 not timed\]$'
}
check last_shows_the_arguments_of_the_calls_that_crashed

a_call_on_a_fiber_is_one_row() {
	record_orders fibers
	expect_eq "$(answer '[.calls[] | [.args.id, .result, .state, .annotations]]' calls serve)" \
		'[[0,0,null,["user=u0, odd=0","resumed 0"]],[1,-11,null,["user=u1, odd=1","resumed 1"]]]'
}
check a_call_on_a_fiber_is_one_row

values_cross_from_part_to_part() {
	build_orders
	xrayctl record "${ORDER_VALUES[@]}" --rotate-size 64K -- ./orders 3000
	expect "$(trace_files | wc -l) > 5"
	expect_eq "$(answer '[.calls[] | select(.result == -10 * .args.id - .args.id % 3)] | length' calls serve)" 3000
	expect_eq "$(answer '.calls[5].args.id > 5' calls serve "$(trace_files | sed -n 3p)")" true
}
check values_cross_from_part_to_part

captured_text_stays_text() {
	local command

	REMARK=$ODD_REMARK record_orders
	for command in 'calls serve' 'calls serve --by order->item' 'calls fetch --by annotation' 'slowest serve' tree \
		'last -n 200' 'calls serve --json' 'slowest serve --json' 'export -f csv' 'export -f chrome'; do
		# shellcheck disable=SC2086 # these are words
		xrayctl $command >shown
		expect_match shown 'onerror=alert\(2\)> \\*"'
		iconv -f UTF-8 -t UTF-8 shown >/dev/null
		expect_no_match shown $'\e|^=1'
	done
	expect_eq "$(answer '.calls[13].args["order->item"]' calls serve)" "${ODD_REMARK%?}"$'\xef\xbf\xbd'
	expect_eq "$(ids --where "order->item=${ODD_REMARK/\[/[[]}")" '[13]'
}
check captured_text_stays_text

a_long_string_is_marked_as_cut() {
	REMARK=$(printf '%09999d' 0) record_orders
	expect_eq "$(answer '.calls[13].cut' calls serve)" '["order->item","annotation"]'
	expect_match <(xrayctl export -f csv) ',serve,.*,,"\[""order->item""\]"$'
	expect_match <(xrayctl calls serve --where id=13) 'item="0+"\.\.\., '
}
check a_long_string_is_marked_as_cut

csv_has_values_and_annotations_in_its_last_columns() {
	REMARK='=1+1;@x,"y' record_orders
	xrayctl export -f csv --min-duration 190ms | cut -d , -f 6,13- >rows
	diff rows - <<-'EOF'
		function,returned,args,result,annotations,unavailable,cut
		fetch,1,"{""item"":""=1+1;@x,\""y"",""delay_us"":200000}",10,"[""=1+1;@x,\""y""]",,
		serve,1,"{""id"":13,""size"":""MEDIUM"",""order->item"":""=1+1;@x,\""y"",""order->next->item"":null}",-131,"[""user=u1, odd=1""]",,
	EOF
}
check csv_has_values_and_annotations_in_its_last_columns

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
