#!/usr/bin/env bash
# With waits=on, the kernel says when threads were off the CPU, and the answers use that.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../users.sh"

need_perf_events() {
	build_scripted_tracee
	xrayctl record --waits --out probe -- ./scripted_tracee <<<'nap 1' >/dev/null 2>probe.log
	! grep 'time off the CPU is unknown' probe.log || skip "perf events are denied"
}

# record_planted [WORD...]: the words go before the program's name.
record_planted() {
	build planted.c
	"${@:-xrayctl}" record --waits -- ./planted >truth 2>record.log
	xrayctl slowest request -n 60 --json >slowest.json
}

# slow NUMBER JQ_FILTER: of that request.
slow() {
	query ".slowest[] | select(.argument == $1) | $2" <slowest.json
}

# Sets $wall, $cpu, $queued and $faults, as the kernel counted them for that request.
truth_of() {
	read -r _ wall cpu queued faults < <(grep "^$1 " truth)
}

# within PERCENT ACTUAL EXPECTED
within() {
	expect "($2) * 100 >= ($3) * (100 - $1) && ($2) * 100 <= ($3) * (100 + $1)"
}

expect_lock_and_poll() {
	truth_of 10
	expect_eq "$(slow 10 '[.reason, .lock.name, .lock.holder_stack[]] | join(" ")')" 'lock cache_lock write_back write'
	within 10 "$(slow 10 .lock.wait_ns)" "$wall"
	truth_of 20
	expect_eq "$(slow 20 '.cause + " " + .reason')" "poll $1"
	within 10 "$(slow 20 '.tree[] | select(.name == "poll").total_ns')" "$wall"
}

five_planted_causes_are_named() {
	need_perf_events
	record_planted
	expect_lock_and_poll blocked
	within 10 "$(slow 20 .blocked_ns)" "$wall"

	# On a busy machine, a request that computes is preempted too.
	truth_of 30
	note "computing: $(slow 30 .cpu_ns) ns, and $cpu by the kernel"
	within 10 "$(slow 30 .cpu_ns)" "$cpu"
	((queued * 10 > cpu * 8)) || expect_eq "$(slow 30 '.cause + " " + .reason')" 'compress computing'
	((queued * 8 < cpu * 10)) || expect_eq "$(slow 30 .reason)" preempted
	expect_eq "$(query '[.slowest[] | select(.argument >= 30 and .argument <= 38 and .cpu_ns > .duration_ns * 0.6) |
		.cause + " " + .reason] | unique[]' <slowest.json)" 'compress computing'

	truth_of 40
	note "preempted: $(slow 40 .preempted_ns) ns, and $queued by the kernel"
	within 10 "$(slow 40 .preempted_ns)" "$queued"
	expect_eq "$(slow 40 '[.cause, .reason, any(.tree[]; .blamed)] | join(" ")')" '(preempted) preempted false'

	# A file system in memory has no major faults.
	truth_of 50
	note "$faults faults: $(slow 50 .fault_ns) ns, of $wall"
	expect_eq "$(slow 50 .major_faults)" "$faults"
	((faults < 100 || $(slow 50 .preempted_ns) > wall / 3)) || expect_eq "$(slow 50 '.cause + " " + .reason')" 'touch faults'
	((faults < 100)) || within 10 "$(slow 50 '.fault_ns + .preempted_ns')" "$(slow 50 .duration_ns)"

	expect_eq "$(query '[.slowest[] | .duration_ns - .cpu_ns - .blocked_ns - .preempted_ns] | unique | tojson' <slowest.json)" '[0]'
	xrayctl slowest request -n 20 >stdout
	expect_match stdout 'cause: preempted for .*, while other threads had the CPU'
	expect_match stdout 'cause: blocked for .* in poll, called by fetch'
	expect_match stdout 'time: computing .*, blocked .*, preempted '
}
check five_planted_causes_are_named

without_perf_events_no_cause_is_named_wrongly() {
	build no_perf_events.c
	record_planted ./no_perf_events xrayctl
	expect_lock_and_poll library_call
	for number in 30 40 50; do
		truth_of $number
		note "$number: $(slow $number '[.reason, .least_cpu_ns, .least_queued_ns] | tojson'), and $cpu $queued by the kernel"
		expect "$(slow $number '.least_cpu_ns // 0') <= $cpu && $(slow $number '.least_queued_ns // 0') <= $queued"
		case $(slow $number .reason) in
		computing) expect "$cpu > $wall / 2 && $faults == 0" ;;
		preempted) expect "$queued > $wall / 3" ;;
		*) expect_match <(slow $number .reason) '^(unknown|null)$' ;;
		esac
	done
	expect "$(slow 40 .least_queued_ns) > 0"
	xrayctl slowest request -n 20 >stdout
	expect_match stdout 'unknown: whether the thread ran all that time; to find out'
	expect_match stdout 'note: .*kernel.perf_event_paranoid=2'
	expect_status 1 xrayctl report --sort cpu
	expect_match stderr 'needs a trace recorded with --waits'
	expect_status 1 xrayctl export -f folded --weight cpu
	expect_match stderr 'needs a trace recorded with --waits'
	expect_status 1 xrayctl diff --fail-if cpu+10% "$OUT" "$OUT"
	expect_match stderr 'lacks the time on the CPU'
}
check without_perf_events_no_cause_is_named_wrongly

a_refusal_is_said_once() {
	build no_perf_events.c
	build_scripted_tracee
	./no_perf_events xrayctl record --waits -- sh -c 'for i in 1 2 3; do echo nap 1 | ./scripted_tracee; done' 2>stderr
	expect_eq "$(grep -c 'perf_event_paranoid=2' stderr)" 1
	expect_eq "$(xrayctl report | grep -c 'perf_event_paranoid=2')" 1
}
check a_refusal_is_said_once

# folded_sum WEIGHT REGEX
folded_sum() {
	xrayctl export -f folded --weight "$1" | awk "/$2/ { sum += \$NF } END { printf \"%.0f\", sum }"
}

reports_and_profiles_weigh_by_state() {
	need_perf_events
	record_planted
	expect_eq "$(xrayctl report --json --sort cpu | query '[.functions[0, 1, 2].name] | join(" ")')" 'request compress innocent'
	within 10 "$(fact request cpu_ns)" "$(awk '{ sum += $3 } END { printf "%.0f", sum }' truth)"
	expect_eq "$(folded_sum cpu '^request')" "$(fact request cpu_ns)"
	expect_eq "$(folded_sum blocked ';fetch;poll ')" "$(fact poll blocked_ns)"
	expect_eq "$(folded_sum preempted ';innocent ')" "$(fact innocent preempted_ns)"
	expect_eq "$(folded_sum off-cpu '^request')" "$(($(fact request blocked_ns) + $(fact request preempted_ns)))"
	xrayctl export -f pprof --weight off-cpu | gunzip >profile
	expect_match <(tr -cd 'a-z-' <profile) off-cpu
	xrayctl report --json >baseline.json
	expect_eq "$(xrayctl diff --json --metric cpu baseline.json "$OUT" |
		query '.functions[] | select(.name == "compress") | [.before, .after] | unique[]')" "$(fact compress cpu_ns)"
}
check reports_and_profiles_weigh_by_state

# The nap's time is all known, and nearly all blocked.
expect_blocked_nap() {
	expect_eq "$(fact nap unknown_ns)" 0
	expect "$(fact nap blocked_ns) >= 190000000"
}

it_works_with() {
	need_perf_events
	xrayctl record --waits "$@" -- ./scripted_tracee <<<'nap 200'
	expect_blocked_nap
}
check it_works_with --mode flight --trigger nap@100ms
check it_works_with --budget 5%
check it_works_with --min-duration 10ms

it_can_be_switched_on_later() {
	need_perf_events
	start_xrayd
	start env LD_PRELOAD="$PRELOAD" XRAYD_OPTIONS=start=off ./scripted_tracee
	ask 'nap 1'
	xrayctl on --waits "$pid"
	# The worker answers a second request only after it has opened the events.
	xrayctl flush "$pid"
	ask 'nap 200'
	finish
	collected
	expect_blocked_nap
}
check it_can_be_switched_on_later

it_needs_no_privilege_where_perf_events_are_allowed() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf events are denied"
	need_perf_events
	open_to_all
	"${as_alice[@]}" xrayctl record --waits -- ./scripted_tracee <<<'nap 200'
	expect_blocked_nap
}
check it_needs_no_privilege_where_perf_events_are_allowed

thread_ids_of_a_container_are_translated() {
	need_perf_events
	unshare -Urpf true || skip "this user may not make a PID namespace"
	start_xrayd
	unshare -Urpf env LD_PRELOAD="$PRELOAD" XRAYD_OPTIONS=waits=on ./scripted_tracee <<<'nap 200'
	collected
	expect_eq "$(info '.processes[0].pid')" 1
	expect_blocked_nap
}
check thread_ids_of_a_container_are_translated

lost_records_are_counted_and_their_time_is_unknown() {
	need_perf_events
	cat >faults.c <<-'END'
		#include <stdio.h>
		#include <sys/mman.h>
		#include <unistd.h>
		__attribute__((noinline)) void nap(void) { usleep(200000); __asm__ volatile(""); }
		__attribute__((noinline)) void flood(void) {
			volatile char *page = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			for (int i = 0; i < 200000; i++) { *page = 1; madvise((void *)page, 4096, MADV_DONTNEED); }
		}
		int main(void) {
			for (char line[9]; fgets(line, 9, stdin); puts("done"), fflush(stdout))
				if (*line == 'f') flood(); else if (*line == 'n') nap();
		}
	END
	build faults.c
	start_xrayd
	start env LD_PRELOAD="$PRELOAD" XRAYD_OPTIONS='waits=on skip=madvise' taskset -c "$(awk '{ print $39 }' /proc/self/stat)" ./faults
	ask ready
	signal_collectors STOP
	ask flood
	signal_collectors CONT
	xrayctl flush "$pid"
	ask nap
	finish
	collected
	expect "$(report .lost_scheduler_records) >= 50000 && $(fact flood unknown_ns) > 0"
	expect_match <(xrayctl report) 'scheduler records or more lost'
	expect_blocked_nap
}
check lost_records_are_counted_and_their_time_is_unknown

llvm_xray_reads_the_trace() {
	need llvm-xray-19
	need_perf_events
	xrayctl record --waits -- ./scripted_tracee <<<'nap 200'
	expect_blocked_nap
	llvm-xray-19 account "$(trace_files)" >stdout
	expect_match stdout 'Functions with latencies: [1-9]'
}
check llvm_xray_reads_the_trace
