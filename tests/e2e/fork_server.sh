#!/usr/bin/env bash
# A server that forks for each request: its short-lived children share a worker and a file.
. "$(dirname "$0")/../lib.sh"

REQUESTS=300
FEW=33 # the server, and the first children, which have a file each
FAMILY_OFFSET=32 # in struct xr_identity

shared_files() {
	find "$OUT" -name '*-children.*' | sort
}

# expect_requests COUNT STEPS: each is a process of its own, with all of its events.
expect_requests() {
	expect_calls handle "$1" step $(($1 * $2))
	expect_eq "$(info '[.processes[].pid] | unique | length')" $(($1 + 1))
	expect_eq "$(info '.warnings | join("; ")')" ''
}

the_children_share_a_file() {
	build fork_server.c
	use_collector "$1"
	XRAYD_OPTIONS=$2 "${tracer[@]}" ./fork_server $REQUESTS 10 "${3:-exit}"
	expect_requests $REQUESTS 10
	collected
	expect_eq "$(shared_files | wc -l)" 1
	# On a busy machine a child can last for a second.
	expect "$(trace_files | wc -l) < $FEW + 10"
}
check the_children_share_a_file private mode=stream
check the_children_share_a_file record 'only=handle only=step only=serve'
check the_children_share_a_file xrayd mode=flight kill

# When the first process of a PID namespace exits, the kernel kills its private collector.
the_server_waits_for_its_last_children() {
	unshare -Urpf --mount-proc true || skip "this user may not make a namespace"
	build fork_server.c
	unshare -Urpf --mount-proc traced ./fork_server 100 10
	expect_calls handle 100
	start_xrayd # for the server's own segment
	collected
}
check the_server_waits_for_its_last_children

a_shared_file_reads_like_any_other() {
	local file children child

	need llvm-xray
	build fork_server.c
	xrayctl record -- ./fork_server $REQUESTS 10
	file=$(shared_files)
	children=$(TRACE=$file calls handle)
	expect "$children > $REQUESTS - $FEW - 10"
	llvm-xray convert --symbolize --instr_map=fork_server --output-format=yaml "$file" >theirs.yaml
	expect_eq "$(grep -c 'function: step,.*kind: function-enter' theirs.yaml)" $((children * 10))
	expect_eq "$(grep 'function: step,' theirs.yaml | grep -o 'process: [0-9]*' | sort -u | wc -l)" "$children"
	llvm-xray account --instr_map=fork_server --format=csv --keep-going "$file" >theirs.csv 2>/dev/null
	expect_match theirs.csv "^[0-9]+,$((children * 10)),.*step"

	child=$(TRACE=$file info '.processes[7].pid')
	expect_eq "$(xrayctl report --json --process "$child" "$file" | query '[.functions[].calls] | max')" 10
	expect_eq "$(xrayctl report --json - <"$file" | query .events)" "$(TRACE=$file info .events)"
	expect_eq "$(xrayctl export --format csv -o - "$file" | grep -c ',step,')" $((children * 10))
}
check a_shared_file_reads_like_any_other

# Both plugins' functions get the same id, each in its own processes.
children_with_different_modules_keep_their_own_names() {
	build fork_server.c
	build_plugin red
	build_plugin blue
	xrayctl record --trigger red@1ns -- ./fork_server 150 1 plugins
	expect_calls red 50 blue 50 handle 150
	expect_eq "$(info '[.triggers[].function] | group_by(.) | map("\(length) \(.[0])")[]')" '50 red'
}
check children_with_different_modules_keep_their_own_names

each_child_has_its_values_and_triggers() {
	build fork_server.c -g -O1
	xrayctl record --args handle --trigger handle@1ns -- ./fork_server 100 7
	expect_eq "$(info '.triggers | length')" 100
	expect_eq "$(xrayctl calls --json -n 0 handle "$OUT" | query '[.calls[].args.calls] | add')" 700
}
check each_child_has_its_values_and_triggers

children_follow_a_server_that_was_switched_on() {
	build fork_server.c
	start_xrayd
	XRAYD_OPTIONS=start=off start traced ./fork_server 100 10 wait
	xrayctl on "$pid" --only handle
	ask go
	finish
	collected
	expect_calls handle 100 step 0
	expect_eq "$(TRACE=$(shared_files) info '[.patches[] | "\(.action) \(.functions)"] | unique[]')" 'on 1'
	expect_eq "$(info '[.patches[] | select(.action == "on").pid] | unique | length')" 100
}
check children_follow_a_server_that_was_switched_on

a_recording_of_a_running_server_has_its_children() {
	local recorder

	build fork_server.c
	start_xrayd
	XRAYD_OPTIONS=start=off start traced ./fork_server 100 10 wait
	xrayctl record -p "$pid" -o recorded {to_program}>&- &
	recorder=$!
	wait_for prints on status_of "$pid" .state
	ask go
	finish
	wait "$recorder"
	collected
	expect_eq "$(xrayctl report --json recorded "$OUT" | query '.functions[] | select(.name == "handle").calls')" 100
}
check a_recording_of_a_running_server_has_its_children

shared_files_rotate_and_compress() {
	build fork_server.c
	xrayctl record --rotate-size 64K "$@" -- ./fork_server $REQUESTS 1000
	expect_requests $REQUESTS 1000
	expect "$(shared_files | wc -l) > 1 && $(shared_files | wc -l) < REQUESTS / 2"
}
check shared_files_rotate_and_compress
check shared_files_rotate_and_compress --compress

damage_costs_only_the_children_that_it_hits() {
	local file children

	build fork_server.c
	xrayctl record -- ./fork_server $REQUESTS 10
	file=$(shared_files)
	children=$(TRACE=$file calls handle)
	dd if=/dev/zero of="$file" bs=1 seek=20000 count=1500 conv=notrunc status=none
	truncate -s -100 "$file"
	expect "$(TRACE=$file calls handle) >= children - 4"
	expect_match <(TRACE=$file info '.warnings[]') 'cut or damaged'
}
check damage_costs_only_the_children_that_it_hits

# The children are there before the collector, so that it is at work whenever it is killed.
killed_collectors_lose_and_repeat_nothing() {
	local round

	build fork_server.c
	XRAYD_OPTIONS=collector=none traced ./fork_server 1500 200
	for round in 1 2 3 4 5 6; do
		start_xrayd
		until no_segments || (($(shared_files | wc -l) >= round)); do sleep 0.002; done
		signal_collectors KILL 2>/dev/null || true
		wait "$xrayd_pid" || true
		wait_for prints '' collector_pids
	done
	start_xrayd
	collected
	expect_requests 1500 200
}
check killed_collectors_lose_and_repeat_nothing

a_full_disk_keeps_the_children_for_later() {
	build fork_server.c
	mkdir "$OUT"
	mount -t tmpfs -o size=700K none "$OUT"
	xrayctl record -- ./fork_server 60 1000 2>stderr || true
	expect_match stderr 'No space left'
	mount --options-mode ignore -o remount,size=16M "$OUT"
	start_xrayd
	collected
	expect_calls handle 60 step 60000
}
MOUNTS=1 check a_full_disk_keeps_the_children_for_later

a_busy_child_gets_a_worker_in_time() {
	build fork_server.c
	XRAYD_OPTIONS=buffer=256K xrayctl record -- ./fork_server 40 50000
	expect_requests 40 50000
}
check a_busy_child_gets_a_worker_in_time

a_shared_file_keeps_to_the_size_of_a_part() {
	local file

	build fork_server.c
	xrayctl record --rotate-size 256K -- ./fork_server 50 12000
	expect_requests 50 12000
	expect "$(shared_files | wc -l) > 1"
	for file in $(shared_files); do
		expect "$(stat -c %s "$file") <= 256 * 1024"
	done
}
check a_shared_file_keeps_to_the_size_of_a_part

# Leaves only the segment of a server's last child, the first to join the family.
leave_one_child() {
	local own=$XRAYD_DIR/own segment

	mkdir "$own"
	XRAYD_DIR=$own XRAYD_OPTIONS=collector=none traced ./fork_server $FEW 1 >/dev/null
	for segment in $(printf '%s\n' "$own"/*.seg | sort -rV); do
		cmp -s -i $FAMILY_OFFSET:0 -n 8 "$segment" /dev/zero || break
	done
	mv "$segment" "$XRAYD_DIR"
	rm -r "$own"
}

has_at_most_workers() {
	(($(children "$xrayd_pid" | wc -l) <= $1))
}

# Each costs xrayd a descriptor, and without descriptors it cannot keep to --max-total.
few_workers_wait_for_more_children() {
	build fork_server.c
	for _ in {1..40}; do leave_one_child; done
	start_xrayd
	wait_for no_segments
	wait_for has_at_most_workers 32
	collected
	expect_calls handle 40
}
check few_workers_wait_for_more_children

# The children are there before the collector, so their worker is behind from the start.
large_children_do_not_queue_behind_one_worker() {
	build fork_server.c
	XRAYD_OPTIONS=collector=none traced ./fork_server $((FEW + 45)) 12000
	start_xrayd
	collected
	expect_requests $((FEW + 45)) 12000
	expect "$(TRACE=$(shared_files) calls handle) <= 32"
}
check large_children_do_not_queue_behind_one_worker

# A member's first block starts with one page, which holds about 170 calls.
a_childs_first_block_grows() {
	build fork_server.c
	xrayctl record -- ./fork_server $((FEW + 5)) "$1"
	expect_requests $((FEW + 5)) "$1"
}
check a_childs_first_block_grows 165
check a_childs_first_block_grows 600

# With no collector each segment stays, so the last child finds only as many pages as are left.
a_child_that_fills_the_segment_directory_counts_its_loss() {
	local pages

	(($(getconf PAGESIZE) == 4096)) || skip "a page holds a whole block"
	build fork_server.c
	mount -t tmpfs -o size=16M none "$XRAYD_DIR"
	XRAYD_OPTIONS=collector=none traced ./fork_server $FEW 600
	pages=$(stat -f -c '%b - %f' "$XRAYD_DIR")
	rm "$XRAYD_DIR"/*.seg
	mount --options-mode ignore -o remount,size=$(((pages - 1) * 4))K "$XRAYD_DIR"
	XRAYD_OPTIONS=collector=none traced ./fork_server $FEW 600
	mount --options-mode ignore -o remount,size=16M "$XRAYD_DIR"
	start_xrayd
	collected
	expect_emitted $((FEW * (2 * 600 + 4)))
	expect "$(info .lost_events) > 0"
	expect_match <(info '.warnings[]') 'No space left'
}
MOUNTS=1 check a_child_that_fills_the_segment_directory_counts_its_loss
