#!/usr/bin/env bash
# One xrayd and many processes. make stress runs the full numbers.
. "$(dirname "$0")/../lib.sh"

descriptors() {
	find "/proc/$xrayd_pid/fd" -mindepth 1 | wc -l
}

private_kib() {
	awk '$1 == "RssAnon:" { print $2 }' "/proc/$xrayd_pid/status"
}

# Of xrayd and its workers.
cpu_ns() {
	local process

	for process in "$xrayd_pid" $(children "$xrayd_pid"); do
		cat "/proc/$process/task/"*/schedstat
	done | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

workers() {
	children "$xrayd_pid" | wc -l
}

quiet() {
	no_segments && prints 0 workers
}

at_once() {
	local programs=() program i

	mkfifo gate
	exec {gate}<>gate
	for ((i = 0; i < $1; i++)); do
		{ echo alpha 1000 && cat; } <gate {gate}>&- | traced ./scripted_tracee {gate}>&- >>answers &
		programs+=($!)
	done
	wait_for prints "$1" grep -c . answers
	wait_for prints "$1" workers
	exec {gate}>&-
	for program in "${programs[@]}"; do
		wait "$program"
	done
}

in_a_row() {
	local i

	for ((i = 0; i < $1; i++)); do
		traced ./scripted_tracee <<<'alpha 1000' >/dev/null
	done
}

all_are_collected_and_xrayd_is_as_before() {
	local descriptors kib

	build_scripted_tracee
	start_xrayd --metrics-file metrics.prom
	in_a_row 1
	wait_for quiet
	descriptors=$(descriptors) kib=$(private_kib)
	"$1" "$2"
	wait_for quiet
	wait_for prints "$descriptors" descriptors
	note "xrayd's memory went from $kib to $(private_kib) KiB"
	[[ -v XR_SANITIZED ]] || expect "$(private_kib) <= $kib + 256" # a sanitizer holds on to freed memory
	stop_xrayd
	expect_eq "$(info '.processes | length')" $(($2 + 1))
	expect_calls alpha $((1000 * ($2 + 1)))
}
at_once=30 in_a_row=100
[[ ! -v XR_STRESS ]] || at_once=200 in_a_row=2000
TIMEOUT=600 check all_are_collected_and_xrayd_is_as_before at_once $at_once
TIMEOUT=600 check all_are_collected_and_xrayd_is_as_before in_a_row $in_a_row

an_idle_xrayd_uses_under_one_percent_of_a_core() {
	local before

	build_scripted_tracee
	start_xrayd --metrics-file metrics.prom
	start traced ./scripted_tracee
	ask alpha 1000
	xrayctl flush "$pid"
	expect_calls alpha 1000
	before=$(cpu_ns)
	sleep 3
	note "with one idle process: $((($(cpu_ns) - before) / 3000)) millionths of a core"
	expect "$before > 0 && $(cpu_ns) - $before < 30000000"
	finish
	collected
}
check an_idle_xrayd_uses_under_one_percent_of_a_core
