#!/usr/bin/env bash
# An ordinary XRay build, traced from its sleds to a report.
. "$(dirname "$0")/../lib.sh"

three_threads_are_counted_exactly() {
	build threads.c
	use_collector "$1"
	expect_status 0 "${tracer[@]}" ./threads
	[[ $1 == record ]] || expect_empty stderr
	[[ $1 != xrayd ]] || collected
	expect_calls work 300000
	expect_eq "$(info .events)" 600000
	expect_match <(trace_files) '/threads\.[0-9]+\.[^.]+\.[0-9]+\.xray$'
}
for collector in private xrayd record; do
	check three_threads_are_counted_exactly $collector
done

llvm_xray_reads_the_trace() {
	need "$1"
	build threads.c
	traced ./threads
	expect_calls work 300000
	expect_status 0 "$1" account -m threads -f csv "$OUT"/*.xray
	expect_match stdout '^[0-9]+,300000,.*"work"$'
	expect_status 0 "$1" stack -m threads "$OUT"/*.xray
	expect_match stdout 'work +100000'
	expect_eq "$("$1" convert -f yaml "$OUT"/*.xray | grep -c 'kind: function-')" 600000
}
for version in 14 19 22; do
	check llvm_xray_reads_the_trace llvm-xray-$version
done

SIGUSR2_writes_every_call_so_far() {
	local receiver=$1 mode=$2 round

	build_scripted_tracee
	[[ $receiver == program_alone ]] || start_xrayd
	XRAYD_OPTIONS=mode=$mode start traced ./scripted_tracee
	ask park 7
	for round in 1 2; do
		ask alpha 5000
		if [[ $receiver == xrayd ]]; then
			kill -USR2 "$xrayd_pid"
		else
			kill -USR2 "$pid"
		fi
		wait_for prints $((round * 10000 + 14)) info .events
		expect_calls alpha $((round * 5000)) beta 7
	done
	finish
	collected
	expect_calls alpha 10000 beta 7
}
for mode in stream flight; do
	for receiver in xrayd program program_alone; do
		check SIGUSR2_writes_every_call_so_far $receiver $mode
	done
done

a_program_keeps_its_own_SIGUSR2_handler() {
	build_scripted_tracee
	start traced ./scripted_tracee
	ask handle
	kill -USR2 "$pid"
	ask signals
	expect_eq "$REPLY" 1
	finish
}
check a_program_keeps_its_own_SIGUSR2_handler

one_file_is_enough_after_the_binary_is_gone() {
	build names.cpp -Wl,--build-id=0x0123456789abcdef
	build threads.c
	traced ./names
	traced ./threads 1 1
	collected
	cat "$OUT"/names.* >copy.xray
	rm names threads
	expect_match <(xrayctl info --json "$OUT") '"worker"'
	TRACE=copy.xray
	expect_calls 'shop::Cart::add(int)' 1 'shop::Cart::add(char const*)' 1 'int shop::twice<int>(int)' 1
	expect_match <(xrayctl info --json copy.xray) 0123456789abcdef
}
check one_file_is_enough_after_the_binary_is_gone

a_binary_replaced_while_it_runs_keeps_its_names() {
	build_scripted_tracee
	XRAYD_OPTIONS=mode=flight start traced ./scripted_tracee
	ask alpha 3
	rm scripted_tracee
	build threads.c -o scripted_tracee
	ask beta 4
	finish
	expect_calls alpha 3 beta 4
}
check a_binary_replaced_while_it_runs_keeps_its_names

# Medians, because a busy machine can stop the program between its clock and ours.
a_sleep_measures_within_one_percent_of_the_programs_clock() {
	local own traced

	build_scripted_tracee
	XRAYD_OPTIONS=clock=$1 play 'nap 100' 'nap 100' 'nap 100' 'nap 100' 'nap 100'
	own=$(sort -n stdout | sed -n 3p)
	traced=$(fact nap p50_ns)
	note "the program read $own ns, the trace $traced ns"
	expect "$traced * 100 > $own * 99 && $traced * 100 < $own * 101"
}
check a_sleep_measures_within_one_percent_of_the_programs_clock auto
check a_sleep_measures_within_one_percent_of_the_programs_clock monotonic

a_pause_longer_than_a_record_can_hold_is_measured() {
	build_scripted_tracee
	play 'nap 4400'
	expect "$(fact nap total_ns) >= 4356000000 && $(fact nap total_ns) <= $(<stdout) * 101 / 100"
}
check a_pause_longer_than_a_record_can_hold_is_measured

a_program_without_sleds_runs_untouched() {
	# shellcheck disable=SC2016 # for the inner shell
	local probe='grep -E "^(SigCgt|Threads)" /proc/$$/status; ls /proc/$$/fd; ls "$XRAYD_DIR"; exit 3'

	expect_status 3 sh -c "$probe"
	mv stdout untraced
	expect_status 3 traced sh -c "$probe"
	diff untraced stdout
	expect_empty stderr
	[[ ! -e $OUT ]]
	expect_status 3 xrayctl record -- sh -c "$probe"
	expect_match stderr -fxray-instrument
}
check a_program_without_sleds_runs_untouched

record_follows_children_and_keeps_earlier_runs() {
	build threads.c
	expect_status 7 xrayctl record -o kept -- sh -c './threads 1 10; ./threads 1 20; exit 7'
	expect_status 0 xrayctl record -o kept -- ./threads 1 40
	TRACE=kept expect_calls work 70
	expect_status 127 xrayctl record -- ./absent
	expect_match stderr 'absent.*No such file'
}
check record_follows_children_and_keeps_earlier_runs

a_reader_takes_the_newest_run_by_default() {
	build threads.c
	traced ./threads 1 10
	traced ./threads 1 20
	expect_status 0 xrayctl report --json
	expect_eq "$(jq '.functions[0].calls' stdout)" 20
	expect_match stderr threads
}
check a_reader_takes_the_newest_run_by_default

xrayd_finds_processes_that_started_before_it() {
	build_scripted_tracee
	export XRAYD_OPTIONS=collector=none
	play 'beta 20'
	start traced ./scripted_tracee
	ask alpha 1000
	[[ ! -e $OUT ]]
	start_xrayd
	ask alpha 1000
	finish
	collected
	expect_calls alpha 2000 beta 20
}
check xrayd_finds_processes_that_started_before_it

xrayd_flushes_when_it_is_stopped() {
	build_scripted_tracee
	start_xrayd --mode flight
	start traced ./scripted_tracee
	ask alpha 100
	xrayctl flush "$pid"
	ask alpha 23
	stop_xrayd "$1"
	expect_calls alpha 123
	ask alpha 7
	finish
	start_xrayd
	collected
	expect_calls alpha 130
}
check xrayd_flushes_when_it_is_stopped TERM
check xrayd_flushes_when_it_is_stopped INT

the_daemon_is_ready_when_it_returns() {
	local daemon

	build threads.c
	xrayd --out kept --daemon --pid-file xrayd.pid 2>&1 | cat >xrayd.log
	daemon=$(<xrayd.pid)
	traced ./threads 1 10
	expect_status 1 xrayd --out other
	expect_match stderr already
	kill "$daemon"
	wait_for ended "$daemon"
	[[ ! -e xrayd.pid && ! -e $OUT ]]
	TRACE=kept expect_calls work 10
}
check the_daemon_is_ready_when_it_returns

flight_mode_keeps_the_newest_calls_and_a_quiet_threads() {
	build_scripted_tracee
	XRAYD_OPTIONS='mode=flight buffer=1M' start traced ./scripted_tracee
	ask park 7
	ask alpha 1000000
	ask nest 3
	[[ ! -d $OUT ]] || expect_empty <(trace_files)
	finish
	expect_emitted 2000020
	expect_eq "$(calls beta) $(calls nest)" '7 3'
	expect "$(info .events) > 75000 && $(info .events) < 1048576 / 12"
}
check flight_mode_keeps_the_newest_calls_and_a_quiet_threads

a_small_buffer_loses_nothing_while_the_program_may_wait() {
	build threads.c
	XRAYD_OPTIONS=buffer=512K traced ./threads 3 500000
	expect_calls work 1500000
}
check a_small_buffer_loses_nothing_while_the_program_may_wait

a_bad_option_gets_one_line_and_the_program_runs() {
	build_scripted_tracee
	XRAYD_OPTIONS="$1 out='my traces'" play 'alpha 5'
	expect_eq "$(wc -l <stderr)" 1
	expect_match stderr "${1%=*}"
	TRACE='my traces' expect_calls alpha 5
}
for option in colour=red buffer=lots mode=fast min_duration=5 trigger=alpha; do
	check a_bad_option_gets_one_line_and_the_program_runs $option
done

wrong_usage_ends_with_status_2() {
	expect_status 2 "$@"
	expect_empty stdout
	expect_match stderr .
}
check wrong_usage_ends_with_status_2 xrayd
check wrong_usage_ends_with_status_2 xrayd --out traces --rotate-size big
check wrong_usage_ends_with_status_2 xrayctl record
check wrong_usage_ends_with_status_2 xrayctl record --buffer lots -- true
check wrong_usage_ends_with_status_2 xrayctl on
check wrong_usage_ends_with_status_2 xrayctl off many
