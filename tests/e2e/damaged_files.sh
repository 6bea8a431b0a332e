#!/usr/bin/env bash
# A trace file that was damaged after it was written never reads as a whole one.
. "$(dirname "$0")/../lib.sh"

# flip_bit FILE NUMBER
flip_bit() {
	local byte

	byte=$(od -An -tu1 -j $(($2 / 8)) -N1 "$1")
	printf -v byte '\\x%02x' $((byte ^ 1 << $2 % 8))
	printf %b "$byte" | dd of="$1" bs=1 seek=$(($2 / 8)) conv=notrunc status=none
}

no_flipped_bit_changes_a_report_in_silence() {
	local i bit flips=30 changed=0

	[[ ! -v XR_STRESS ]] || flips=900
	build threads.c
	xrayctl record --compress -- ./threads 2 2000
	cp "$(trace_files)" copy.xray.zst
	expect_status 0 xrayctl report --json copy.xray.zst
	expect_empty stderr
	mv stdout whole
	RANDOM=${XR_SEED:-1}
	for ((i = 0; i < flips; i++)); do
		bit=$((RANDOM << 15 | RANDOM))
		bit=$((bit % (8 * $(stat -c %s copy.xray.zst))))
		flip_bit copy.xray.zst $bit
		if ! xrayctl report --json copy.xray.zst >stdout 2>stderr || ! cmp -s stdout whole; then
			expect_match stderr 'damaged|not an XRay log'
			changed=$((changed + 1))
		fi
		flip_bit copy.xray.zst $bit
	done
	expect "$changed > $flips / 2"
	note "$changed of $flips flipped bits changed the report, each with a warning"
}
TIMEOUT=300 check no_flipped_bit_changes_a_report_in_silence

# block_offsets FILE: where each FDR block starts, then the file's size.
block_offsets() {
	local at=32 size

	size=$(stat -c %s "$1")
	while ((at < size)); do
		echo $at
		at=$((at + 16 + $(od -An -tu8 -j $((at + 1)) -N8 "$1")))
	done
	echo "$size"
}

a_missing_block_is_found_by_the_totals() {
	local file offsets i

	build threads.c
	xrayctl record -- ./threads 1 5000
	file=$(trace_files)
	block_offsets "$file" >offsets
	mapfile -t offsets <offsets
	for ((i = 1; offsets[i + 1] - offsets[i] < 4096; i++)); do :; done
	cat <(head -c "${offsets[i]}" "$file") <(tail -c +$((offsets[i + 1] + 1)) "$file") >holed.xray
	expect_status 0 xrayctl report holed.xray
	expect_match stderr 'warning: holed.xray is damaged: 10,000 events were written to it, but [0-9,]+ were read'
}
check a_missing_block_is_found_by_the_totals

a_part_that_was_cut_between_blocks_is_found_by_the_next() {
	local file

	build threads.c
	xrayctl record --rotate-size 64K -- ./threads 1 20000
	expect_status 0 xrayctl report "$OUT"
	expect_empty stderr
	file=$(trace_files | sed -n 2p)
	block_offsets "$file" >offsets
	truncate -s "$(sed -n 3p offsets)" "$file"
	expect_status 0 xrayctl report "$OUT"
	expect_match stderr 'warning: the part before .*0002.xray is cut short: it lacks [0-9,]+ events'
}
check a_part_that_was_cut_between_blocks_is_found_by_the_next

a_file_that_is_only_a_header_gets_a_warning() {
	head -c 32 "$DATA/$1" >header.xray
	expect_status 0 xrayctl report header.xray
	expect_match stderr 'warning: header.xray is only a header'
	expect_match <(TRACE=header.xray info '.warnings[]') 'only a header'
}
for file in formats/fdr.xray formats/basic.xray stock/fdr-3threads.xray; do
	check a_file_that_is_only_a_header_gets_a_warning $file
done

a_compressed_trace_without_checksums_opens_with_no_warning() {
	expect_status 0 xrayctl report "$DATA/formats/fdr.xray.zst"
	expect_empty stderr
	expect_match stdout '71 events, 0 lost'
}
check a_compressed_trace_without_checksums_opens_with_no_warning
