#!/usr/bin/env bash
# Readers whose memory does not grow with the trace: folded stacks, and output in batches.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../page.sh"

record_stacks() {
	build many_stacks.c -I"$SOURCE_DIR/include"
	xrayctl record --when-full wait -o "$OUT" -- ./many_stacks "$@"
}

# The calls and the self time of a merged tree, which folding must not change.
sums() {
	query '.tree | [(map(.calls) | add), (map(.self_ns) | add), .[0].total_ns] | @tsv' <"$1"
}

small_stacks_are_folded_and_totals_stay() {
	record_stacks 20000
	xrayctl tree --merge --json "$OUT" >whole
	xrayctl tree --merge --json --max-stacks 500 "$OUT" >folded
	expect_eq "$(sums folded)" "$(sums whole)"
	expect "$(query '.tree | length' <whole) > 15000 && $(query '.tree | length' <folded) <= 500"
	expect_no_match whole 'folded.(stacks|error)'
	query '.warnings[]' <folded >warnings
	expect_match warnings 'max-stacks 500, so the smallest are added up'

	# No stack that is shown has gained time, or lacks more than the note says.
	# shellcheck disable=SC2016 # jq's variables
	expect_eq "$(jq -n --slurpfile whole whole --slurpfile folded folded '
		def stacks: foreach .tree[] as $line ([]; .[:$line.depth] + [$line.name];
			{ key: join(";"), value: $line.total_ns });
		([$whole[0] | stacks] | from_entries) as $true |
		[$folded[0] | stacks | select(.key | endswith("(folded stacks)") | not) |
			$true[.key] - .value] | min >= 0 and max <= $folded[0].folded_error_ns')" true
	expect_eq "$(query '.tree[] | select(.name == "slow") | .calls' <folded)" 1
}
check small_stacks_are_folded_and_totals_stay

every_output_says_that_stacks_were_folded() {
	local format note='added up as \(folded stacks\)'

	record_stacks 20000
	for format in folded pprof svg html; do
		expect_status 0 xrayctl export -f $format --max-stacks 500 -o out.$format "$OUT"
		expect_match stderr "$note"
	done
	zcat <out.pprof | tr -d '\0' >out.text
	page_data out.html >out.json
	for format in text svg json; do
		expect_match out.$format "$note"
	done
	expect_match out.folded '^main;.*;\(folded stacks\) [0-9]+$'
	expect_eq "$(awk '{ sum += $NF } END { print sum }' out.folded)" "$(fact main total_ns)"
	expect_status 0 xrayctl slowest main --max-stacks 500 "$OUT"
	expect_match stdout "$note"
	expect_match stdout ' slow$'
}
check every_output_says_that_stacks_were_folded

llvms_flame_graph_is_folded_too() {
	local flame=(xrayctl stack --all-stacks --stack-format=flame --aggregation-type=count)

	record_stacks 20000
	expect_status 0 "${flame[@]}" --max-stacks 500 "$OUT"
	expect_match stderr 'added up as \(folded stacks\)'
	expect_eq "$(awk '{ sum += $NF } END { print sum, NR <= 500 }' stdout)" '20002 1'
}
check llvms_flame_graph_is_folded_too

# The converter forgets stacks, and keeps its table of them in a temporary file.
a_long_table_of_stack_frames_is_whole() {
	record_stacks 300000
	xrayctl convert -f trace_event --symbolize "$OUT" >events
	expect_eq "$(awk -F '"' '
		$4 == "name" && $2 ~ /^[0-9]+$/ { name[$2] = $6; depth[$2] = $10 == "" ? 1 : depth[$10] + 1 }
		$8 == "B" { called[$24] = $4; level[$24] = ++open }
		$8 == "E" { open-- }
		END { for (id in called) { count++; wrong += called[id] != name[id] || level[id] != depth[id] }
			print (count > 250000), wrong }' events)" '1 0'
}
check a_long_table_of_stack_frames_is_whole

around_finds_calls_in_small_stacks() {
	local filter='[.callers[0], .tree[0]] | map(.calls, .total_ns) | @tsv'

	record_stacks 20000
	expect_eq "$(xrayctl tree --around step5 --json --max-stacks 100 "$OUT" | query "$filter")" \
		"$(xrayctl tree --around step5 --json "$OUT" | query "$filter")"
}
check around_finds_calls_in_small_stacks

peak_kib() {
	/usr/bin/time -f %M -o kib "$@" >/dev/null 2>stderr
	cat kib
}

around_keeps_only_the_stacks_of_its_function() {
	need_unsanitized
	need /usr/bin/time
	record_stacks 400000
	expect "$(peak_kib xrayctl tree --around slow "$OUT") * 3 < \
		$(peak_kib xrayctl tree --merge --min-percent 1 "$OUT") * 2"
}
check around_keeps_only_the_stacks_of_its_function

many_cpus_do_not_take_more_than_64_mb() {
	need_unsanitized
	need /usr/bin/time
	build many_cpus.c -shared -fPIC -fno-xray-instrument
	record_stacks 12000000
	expect "$(peak_kib env LD_PRELOAD=./many_cpus xrayctl report "$OUT") < 64000"
}
check many_cpus_do_not_take_more_than_64_mb

the_page_of_many_calls_stays_small() {
	need_unsanitized
	need /usr/bin/time
	record_stacks 4000000 frames
	expect "$(peak_kib xrayctl export -o page.html "$OUT") < 45000"
}
check the_page_of_many_calls_stays_small

# Each further CPU would add a helper thread's memory.
peak_kib_on_one_cpu() {
	peak_kib taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" "$@"
}

# A turn has a wait, two releases and a context switch or two. Kept in memory, those of the
# 160,000 turns here would take over 50 MB.
waits_and_switches_are_not_kept_in_memory() {
	need_unsanitized
	need /usr/bin/time
	build take_turns.c
	xrayctl record --waits --when-full wait -o "$OUT" -- ./take_turns 40000
	expect "$(peak_kib_on_one_cpu xrayctl locks "$OUT") < 36000"
	expect "$(peak_kib_on_one_cpu xrayctl slowest play "$OUT") < 48000"
	expect "$(peak_kib_on_one_cpu xrayctl export -f perfetto -o - "$OUT") < 42000"
}
TIMEOUT=120 check waits_and_switches_are_not_kept_in_memory

# A wait that saw no signal can only be a spurious wakeup.
records_come_back_from_temporary_files() {
	build take_turns.c
	xrayctl record --waits --when-full wait -o "$OUT" -- ./take_turns 15000
	xrayctl locks --json "$OUT" >locks.json
	expect_eq "$(query '.conditions | map(.waits) | add' <locks.json)" "$(calls pthread_cond_wait)"
	expect_eq "$(query '[.conditions[].holders[].stack[-1]] | unique | join(" ")' <locks.json)" take_turn
	expect "$(query '[.conditions[].holders[].waits] | add' <locks.json) * 100 > $(calls pthread_cond_wait) * 99"
	# The scheduler's records stay in memory if they must.
	cmp <(xrayctl report --json "$OUT") <(TMPDIR=absent xrayctl report --json "$OUT")
}
TIMEOUT=120 check records_come_back_from_temporary_files

many_functions_take_little_memory_each() {
	need_unsanitized
	need /usr/bin/time
	{
		seq -f 'void handler_%g_step(void) {}' 20000
		echo 'int main(void) {'
		seq -f 'handler_%g_step();' 20000
		echo '}'
	} >many.c
	compile "$CLANG" -O0 -fxray-instrument -fxray-instruction-threshold=1 many.c -o many
	xrayctl record --when-full wait -o "$OUT" -- ./many
	expect "$(peak_kib_on_one_cpu xrayctl report --json "$OUT") < 28000"
}
check many_functions_take_little_memory_each

# 75,000 frames of four calls: more than a reader keeps in memory.
record_frames() {
	record_stacks 300000 frames
}

a_long_tree_comes_back_whole_from_its_temporary_file() {
	record_frames
	xrayctl tree -n 0 --no-fold "$OUT" >whole
	expect_eq "$(grep -c ' step[0-7]$' whole) $(grep -c 'frame begin: "odd"$' whole)" '300000 37500'
	awk '$1 ~ /^[0-9.]+s$/ { print $1 + 0 }' OFMT=%.9f whole | sort -cn
	# The start is the same as without a file, and has the call that ended last.
	xrayctl tree -n 50000 --no-fold "$OUT" >short
	diff <(head -n 50000 whole | tr -s ' ') <(head -n 50000 short | tr -s ' ')
	expect_match whole ' main$'
	TMPDIR=absent expect_status 1 xrayctl tree -n 0 "$OUT"
	expect_match stderr 'cannot write a temporary file in absent'
}
check a_long_tree_comes_back_whole_from_its_temporary_file

many_frames_are_numbered_and_ranked() {
	record_frames
	xrayctl frames -a -n 0 --frame 37501 --json "$OUT" >all
	expect_eq "$(query '[.count, (.frames | map(.number) == [range(1; 75001)]),
		.slowest == (.frames | sort_by(-.duration_ns)), .frames[-1].label,
		any(.frame.tree[]; .name == "slow")] | @tsv' <all)" $'75000\ttrue\ttrue\todd\ttrue'
	expect_eq "$(xrayctl frames --json "$OUT" | query '.slowest | tojson')" \
		"$(query '.slowest[:10] | tojson' <all)"
	TMPDIR=absent expect_status 1 xrayctl frames "$OUT"
	expect_match stderr 'cannot write a temporary file in absent'
}
check many_frames_are_numbered_and_ranked

memory_stays_small() {
	need_unsanitized
	record_frames
	prlimit --data=$((100 << 20)) xrayctl "$@" "$OUT" >/dev/null
}
check memory_stays_small tree -n 0
check memory_stays_small frames -a --json
