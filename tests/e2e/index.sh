#!/usr/bin/env bash
# The index of real traces: it is small, other tools read past it, and no answer depends on it.
# tests/unit/index.c compares the answers on many more kinds of trace.
. "$(dirname "$0")/../lib.sh"

# record_busy [FLAG...]: makes one part of several chunks, as $trace.
record_busy() {
	build busy_server.cpp -g -I"$SOURCE_DIR/include"
	xrayctl record "$@" -- ./busy_server 2>record.log
	trace=$(trace_files)
}

# index_start FILE: the number in the last 16 bytes says where the index begins.
index_start() {
	local skipped=0

	[[ $1 != *.zst ]] || skipped=8
	tail -c 16 "$1" | od -An -j $skipped -N 8 -t u8 | tr -d ' '
}

on_one_core() {
	taskset -c "$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')" "$@"
}

# answers TRACE [COMMAND...]: COMMAND runs xrayctl.
answers() {
	local question words

	while read -r question; do
		read -ra words <<<"$question"
		echo "$question"
		"${@:2}" xrayctl "${words[@]}" "$1" 2>&1
	done <<-END
		report --json
		report --json $window
		report --json --under parse --skip token
		account -f csv
		tree --json --around parse
		tree --around shut_down
		tree --json -n 200 $window
		export -f folded -o -
		slowest --json request
		calls --json --sort duration -n 20 request
		last --json
		last
	END
}

answers_do_not_depend_on_the_index_or_the_cores() {
	local trace window start

	record_busy "$@"
	start=$(index_start "$trace")
	expect "$start < $(stat -c %s "$trace") && $(stat -c %s "$trace") - $start <= $start / 100"
	head -c "$start" "$trace" >"without.${trace#*.0000.}"
	window=$(xrayctl calls --json -n 6000 request | query '.calls[-1].start_ns | "--from \(.)ns --to \(. + 300000)ns"')
	answers without.xray* >expected
	answers "$trace" | diff expected -
	answers "$trace" on_one_core | diff expected -
}
check answers_do_not_depend_on_the_index_or_the_cores
check answers_do_not_depend_on_the_index_or_the_cores --compress --waits --args 'request(id)'

# spoil FILE: overwrites bytes a third of the way through.
spoil() {
	head -c 30000 /dev/zero | dd of="$1" seek=$(($(stat -c %s "$1") / 3)) oflag=seek_bytes conv=notrunc status=none
}

the_end_of_a_trace_is_found_without_reading_the_middle() {
	local trace from

	record_busy --compress
	zstd -qd "$trace" -o plain.xray
	from=$(xrayctl last --json | query '[.threads[].tree[0].start_ns] | max')ns
	xrayctl last --json >expected
	xrayctl report --json --from "$from" >>expected
	for trace in "$trace" plain.xray; do
		spoil "$trace"
		{ xrayctl last --json "$trace" && xrayctl report --json --from "$from" "$trace"; } | diff expected -
		xrayctl report "$trace" >stdout 2>stderr
		expect_match stderr 'is cut or damaged'
	done
}
check the_end_of_a_trace_is_found_without_reading_the_middle

# With more cores, a reader does not skip a few chunks between two that it needs.
ask_about_shut_down() {
	on_one_core xrayctl tree --around shut_down 2>&1
	on_one_core xrayctl calls shut_down 2>&1
	on_one_core xrayctl slowest shut_down 2>&1
}

a_rare_function_is_found_without_reading_the_middle() {
	local trace

	record_busy
	ask_about_shut_down >expected
	expect_match expected ' token$'
	spoil "$trace"
	ask_about_shut_down | diff expected -
	xrayctl tree --around serve >stdout 2>stderr
	expect_match stderr 'is cut or damaged'
}
check a_rare_function_is_found_without_reading_the_middle

llvm_xray_reads_a_part_with_an_index() {
	local trace

	need llvm-xray
	build threads.c
	xrayctl record -- ./threads 2 100000 2>record.log
	trace=$(trace_files)
	expect "$(index_start "$trace") < $(stat -c %s "$trace")"
	xrayctl fdr-dump --verify "$trace" >/dev/null
	llvm-xray account -f csv "$trace" | cut -d , -f 1,2 >expected
	xrayctl account -f csv "$trace" | cut -d , -f 1,2 | diff expected -
}
check llvm_xray_reads_a_part_with_an_index
