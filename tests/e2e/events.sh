#!/usr/bin/env bash
# Events, arguments, CPU numbers and basic logs of ordinary builds, as llvm-xray reads them.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../linked.sh"

defective_event_sleds_deliver_the_right_payload() {
	local CLANG=$1 expected=1

	((${CLANG#*-} < 19)) || expected=3
	build event_defects.c "${EVENT_FLAGS[@]}" "$2"
	traced ./event_defects
	llvm_records "$(trace_files)" | grep event | sort | uniq -c >events
	expect_eq "$(xargs <events)" "$expected custom-event right $expected typed-event 7 right"
}
for clang in "${CLANGS[@]}"; do
	for level in -O0 -O2 -Os; do
		check defective_event_sleds_deliver_the_right_payload "$clang" $level
	done
done

hex() {
	od -An -v -tx1 | tr -d '\n'
}

payloads_come_back_exactly() {
	local CLANG=$1 size sizes=(0 1 7 8 9 255 4096 8191 8192 8193 65536) cut

	need llvm-xray
	build payloads.c "${EVENT_FLAGS[@]}"
	traced ./payloads "${sizes[@]}" >/dev/null
	expect_eq "$(llvm_records "$(trace_files)" | sed -n 's/^enter-arg 1 //p' | xargs)" "${sizes[*]}"
	llvm-xray fdr-dump "$(trace_files)" | hex >theirs
	xrayctl tree --json "$OUT" | jq -r '.threads[].tree[] | select(.base64) |
		"\(.type) \(.size_bytes) \(.cut) \(.base64)"' >ours
	for size in "${sizes[@]}"; do
		./payloads "$size" >payload
		cut=$(jq -n "$size > 8192")
		printf "%s $size $cut $(base64 -w 0 payload)\n" null 513 >>expected
		[[ $size != 0 && $cut == false ]] || continue
		{ printf "size = %d, data = '" "$size" && cat payload && printf "'"; } | hex >pattern
		expect_eq "$size: $(grep -oFf pattern theirs | wc -l)" "$size: 2"
	done
	cmp expected ours
}
for clang in "${CLANGS[@]}"; do
	check payloads_come_back_exactly "$clang"
done

the_exact_cpu_follows_each_migration() {
	need llvm-xray
	build migrates.c
	XRAYD_OPTIONS="cpu=exact $1" traced ./migrates >expected
	llvm-xray convert -f yaml "$(trace_files)" | sed -En 's/.*cpu: ([0-9]+),.*function-enter.*/\1/p' >found
	diff expected found
}
check the_exact_cpu_follows_each_migration mode=stream
check the_exact_cpu_follows_each_migration mode=basic

# The log's version and type.
format() {
	od -An -tu2 -N4 "$1" | xargs
}

a_basic_log_has_arguments_and_no_events() {
	build payloads.c "${EVENT_FLAGS[@]}"
	XRAYD_OPTIONS=mode=basic traced ./payloads 5 40000 >/dev/null
	expect_eq "$(format "$(trace_files)")" '3 0'
	expect_eq "$(llvm_records "$(trace_files)" | xargs)" 'enter-arg 1 5 exit 1 enter-arg 1 40000 exit 1'
}
check a_basic_log_has_arguments_and_no_events

# accounted FUNCTION COLUMN: from llvm-xray's account of the scripted_tracee.
accounted() {
	llvm-xray account -f csv -m scripted_tracee "$(trace_files)" |
		awk -F , -v name="\"$1\"" -v column="$2" '$NF == name { found = $column } END { print found + 0 }'
}

a_basic_log_is_filtered() {
	need llvm-xray
	build_scripted_tracee
	XRAYD_OPTIONS="mode=basic clock=$1 min_duration=200ms max_depth=2" \
		play 'alpha 1000' inside 'nap 1' 'nap 300' inside 'nap 300' leave leave
	expect_eq "$(accounted alpha 2) $(accounted nap 2) $(accounted inside 2)" '0 1 2'
	expect_eq "$(jq -n "$(accounted nap 3) | . > 0.29 and . < 5")" true
	[[ $1 == tsc ]] || expect_eq "$(od -An -tu8 -j8 -N8 "$(trace_files)" | xargs)" 1000000000
}
check a_basic_log_is_filtered tsc
check a_basic_log_is_filtered monotonic

has_grown() {
	(($(stat -c %s "$(trace_files)") > 1000000))
}

a_basic_log_grows_as_blocks_fill() {
	need llvm-xray
	build_scripted_tracee
	XRAYD_OPTIONS=mode=basic start traced ./scripted_tracee
	ask alpha 100000
	wait_for has_grown
	ask park 30
	finish
	expect_eq "$(accounted alpha 2) $(accounted beta 2)" '100000 30'
}
check a_basic_log_grows_as_blocks_fill

# Skylake's slow case: see KEEP_TOGETHER in trampolines.S.
no_jump_of_the_fast_path_touches_a_32_byte_boundary() {
	need_x86_64
	need objdump
	objdump -d --insn-width=16 "--disassemble=xr_trampoline_$1" "$PRELOAD" >listing
	grep -q rdtsc listing || skip "the library has no symbols"
	local address bytes instruction start end compare='' jumps=0
	while IFS=$'\t' read -r address bytes instruction; do
		[[ $instruction ]] || continue
		read -ra bytes <<<"$bytes"
		address=$((16#${address//[ :]/}))
		start=${compare:-$address} end=$((address + ${#bytes[@]})) compare=
		[[ $instruction != cmp* ]] || compare=$address
		[[ $instruction == j* || $instruction == ret* ]] || continue
		((start / 32 == end / 32)) || fail "$instruction is at $((start % 32)) of 32"
		jumps=$((jumps + 1))
		[[ $instruction != ret* ]] || break
	done <listing
	expect_eq "$jumps" 4
}
for kind in entry exit tail conditional_tail; do
	check no_jump_of_the_fast_path_touches_a_32_byte_boundary "$kind"
done
