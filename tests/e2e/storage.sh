#!/usr/bin/env bash
# A collector that runs for months: rotation, retention, compression and metrics.
. "$(dirname "$0")/../lib.sh"

every_rotated_part_stands_alone() {
	local file sum=0 parts=0

	need llvm-xray
	build_scripted_tracee
	start_xrayd --rotate-size 1M "$@"
	printf '%s\n' inside 'alpha 1000000' leave | XRAYD_OPTIONS=when_full=wait traced ./scripted_tracee >/dev/null
	collected
	expect_calls alpha 1000000 inside 1
	for file in $(trace_files); do
		expect "$(stat -c %s "$file") <= 1100000"
		sum=$((sum + $(TRACE=$file calls alpha))) parts=$((parts + 1))
		zstd -dcf "$file" >plain.xray
		llvm-xray account plain.xray >/dev/null
	done
	expect_eq "$sum" 1000000
	expect "$parts > 1"
}
check every_rotated_part_stands_alone
check every_rotated_part_stands_alone --compress --rotate-size 256K

compressed_files_are_standard_zstd() {
	build threads.c
	start_xrayd --compress
	traced ./threads
	collected
	expect_calls work 300000
	zstd -qd "$(trace_files | grep '\.xray\.zst$')" -o plain.xray
	TRACE=plain.xray expect_calls work 300000
	expect "$(stat -c %s "$(trace_files)") * 3 < $(stat -c %s plain.xray)"
}
check compressed_files_are_standard_zstd

total_size_is_at_most() {
	(($(trace_files | xargs cat | wc -c) <= $1))
}

count_segments() {
	local found=("$XRAYD_DIR"/*.seg)

	echo "${#found[@]}"
}

retention_deletes_the_oldest_closed_traces_and_nothing_else() {
	local others=(notes.txt mine.xray copy.1.today.0.xray) oldest

	build_scripted_tracee
	build threads.c
	mkdir "$OUT"
	(cd "$OUT" && echo mine | tee "${others[@]}" >/dev/null && touch -d 2001-01-01 "${others[@]}")
	start_xrayd --rotate-size 1M --max-total 4M
	start traced ./scripted_tracee
	ask alpha 10
	xrayctl flush "$pid"
	traced ./threads 1 10
	wait_for compgen -G "$OUT/threads.*"
	oldest=$(trace_files | grep /threads)
	XRAYD_OPTIONS=when_full=wait traced ./threads 1 1000000
	# Parts that came after the tracee's end would make its trace the oldest.
	wait_for prints 1 count_segments
	wait_for total_size_is_at_most $((4 << 20))
	ask alpha 10
	finish
	collected
	[[ ! -e $oldest ]]
	(cd "$OUT" && rm "${others[@]}")
	expect_eq "$(calls alpha)" 20
	expect "$(calls work) > 100000"
}
check retention_deletes_the_oldest_closed_traces_and_nothing_else

# metric REGEX: the value of the one metric whose name matches.
metric() {
	awk -v name="^xrayd_$1" '$1 ~ name { sum += $2 } END { printf "%d\n", sum }' metrics.prom
}

metrics_agree_with_the_traces() {
	build_scripted_tracee
	start_xrayd --metrics-file metrics.prom
	XRAYD_OPTIONS='mode=flight buffer=1M' start traced ./scripted_tracee
	ask alpha 500000
	wait_for prints 1 metric 'processes$'
	finish
	play 'beta 10'
	collected
	expect_eq "$(metric 'processes$')" 0
	expect_eq "$(metric events)" "$(info .events)"
	expect_eq "$(metric lost_events)" "$(info .lost_events)"
	expect_eq "$(metric '.*bytes')" "$(trace_files | xargs cat | wc -c)"
	expect_match metrics.prom '^xrayd_errors\S* 0$'
	need promtool
	promtool check metrics <metrics.prom
}
check metrics_agree_with_the_traces
