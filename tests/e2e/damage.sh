#!/usr/bin/env bash
# A damaged segment costs that one process's trace and nothing else.
. "$(dirname "$0")/../lib.sh"

# scribble FILE OFFSET COUNT: bytes from bash's seeded generator.
scribble() {
	local i byte bytes=

	for ((i = 0; i < $3; i++)); do
		printf -v byte '\\x%02x' $((RANDOM % 256))
		bytes+=$byte
	done
	printf %b "$bytes" | dd of="$1" bs=4096 seek="$2" oflag=seek_bytes conv=notrunc status=none
}

expect_others_are_collected() {
	local file

	traced ./threads 2 50
	collected
	for file in $(trace_files); do
		xrayctl info "$file" >/dev/null
	done
	TRACE=$(trace_files | grep /threads) expect_calls work 100
}

dead_segments_are_cleared_after() {
	local segment size i

	build_scripted_tracee
	build threads.c
	RANDOM=${XR_SEED:-1}
	for ((i = 0; i < 20; i++)); do
		XRAYD_OPTIONS='collector=none buffer=512K' play 'alpha 20000' 'park 10'
	done
	for segment in "$XRAYD_DIR"/*.seg; do
		size=$(stat -c %s "$segment")
		case $1 in
		truncation) truncate -s $((RANDOM * size / 32768 >> RANDOM % 16)) "$segment" ;;
		damage_to_the_header) scribble "$segment" $((RANDOM % 512)) 24 ;;
		damage_anywhere)
			for i in {1..10}; do
				scribble "$segment" $((RANDOM * size / 32768 >> RANDOM % 8)) 200
			done
			;;
		esac
	done
	start_xrayd
	expect_others_are_collected
	[[ $1 != truncation ]] || expect_match xrayd.log 'damaged|truncated|short'
}
for damage in truncation damage_to_the_header damage_anywhere; do
	check dead_segments_are_cleared_after $damage
done

a_segment_truncated_under_its_worker_spares_xrayd() {
	build_scripted_tracee
	build threads.c
	start_xrayd
	start traced ./scripted_tracee
	ask alpha 20000
	xrayctl flush "$pid"
	truncate -s "$1" "$XRAYD_DIR"/*.seg
	kill -USR2 "$xrayd_pid"
	kill -KILL "$pid"
	finish 137
	expect_others_are_collected
	expect_eq "$(calls alpha)" 20000
}
check a_segment_truncated_under_its_worker_spares_xrayd 0
check a_segment_truncated_under_its_worker_spares_xrayd 8K

# The tables at the start of the file are still there, and count the events.
events_in_blocks_that_were_cut_off_are_counted_as_lost() {
	build_scripted_tracee
	start_xrayd
	start traced ./scripted_tracee
	ask alpha 20
	xrayctl flush "$pid"
	signal_collectors STOP
	ask alpha 5
	truncate -s 2M "$XRAYD_DIR"/*.seg
	kill -KILL "$pid"
	finish 137
	signal_collectors CONT
	collected
	expect_eq "$(info '"\(.events) \(.lost_events)"')" '40 10'
	expect_match xrayd.log 'damaged'
}
check events_in_blocks_that_were_cut_off_are_counted_as_lost

things_that_only_look_like_segments_are_passed_over() {
	build threads.c
	echo precious >target
	ln -s "$PWD/target" "$XRAYD_DIR/xrayd.1.link.seg"
	mkfifo "$XRAYD_DIR/xrayd.2.fifo.seg"
	mkdir "$XRAYD_DIR/xrayd.3.dir.seg"
	start_xrayd
	expect_status 0 xrayctl ps
	traced ./threads 2 50
	wait_for prints 100 calls work
	stop_xrayd
	expect_eq "$(<target)" precious
	rm -rf "$XRAYD_DIR"/xrayd.?.{link,fifo,dir}.seg
}
check things_that_only_look_like_segments_are_passed_over
