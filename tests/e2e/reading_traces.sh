#!/usr/bin/env bash
# The readers on traces that xrayd wrote.
. "$(dirname "$0")/../lib.sh"

another_builds_binary_is_refused() {
	build threads.c -Wl,--build-id
	build threads.c -O1 -Wl,--build-id -o rebuilt
	traced ./threads 1 10
	expect_status 0 xrayctl account -m threads
	expect_status 1 xrayctl account -m rebuilt
	expect_match stderr 'rebuilt has the build id'
	expect_empty stdout
}
check another_builds_binary_is_refused

a_stripped_programs_functions_go_by_address_until_a_binary_names_them() {
	need strip
	build threads.c -Wl,--build-id
	strip -o stripped threads
	traced ./stripped 1 10
	address=$(xrayctl extract -s threads | sed -n '/name: work/{s/.*function: \(0x[0-9A-F]*\).*/\1/p;q}')
	expect_calls "stripped+${address,,}" 10
	expect_eq "$(xrayctl report --json -m threads | jq -r '.functions[].name')" work
}
check a_stripped_programs_functions_go_by_address_until_a_binary_names_them

conversions_keep_every_event_in_time_order() {
	build threads.c
	traced ./threads 3 50000
	xrayctl account -f csv | cut -d , -f 1-8 >expected
	for format in raw yaml fdr; do
		xrayctl convert -f $format -o $format.log
		TRACE=$format.log expect_emitted 300000
		xrayctl account -f csv $format.log | cut -d , -f 1-8 | cmp - expected
	done
	grep -o 'tsc: [0-9]\+' yaml.log | sort -c -n -k 2
	xrayctl fdr-dump --verify "$OUT" fdr.log >/dev/null
	xrayctl convert -f trace_event | grep -o '"ts" : "[0-9.]*' | cut -d '"' -f 4 >stamps
	sort -c -n stamps
	expect_eq "$(wc -l <stamps)" 300000
}
check conversions_keep_every_event_in_time_order

a_thread_and_a_process_are_selected_by_name_or_number() {
	build threads.c
	cp threads other
	traced ./threads 3 10
	traced ./other 1 7
	selected() {
		xrayctl report --json "$@" "$OUT" | jq .calls
	}
	expect_eq "$(selected)" 37
	expect_eq "$(selected --process 'oth*')" 7
	expect_eq "$(selected --process "$(info '.processes[0].pid')")" 30
	expect_eq "$(selected --thread "$(info '.processes[0].threads[1].tid')")" 10
}
check a_thread_and_a_process_are_selected_by_name_or_number
