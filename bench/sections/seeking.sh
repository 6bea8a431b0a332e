#!/usr/bin/env bash
# Readers on a real SQLite trace of 100 million events: a window, one function, all cores, and ten times the size.
# BENCH_OLD_XRAYCTL names the xrayctl of an earlier build, to set `account` against.
. "$(dirname "$0")/../lib.sh"

PART_MIB=${BENCH_PART_MIB:-77} # 10 million events
workloads sqlite
section "Seeking, and reading on $(nproc) cores: elapsed time, from the page cache"

# One process runs the workload three times. The small trace is its first part.
for _ in 1 2 3; do
	cat "$BENCH_DIR/sqlite.sql"
	echo 'DROP TABLE t;'
done >workload.sql
xrayctl record --rotate-size "${PART_MIB}M" -- sqlite-xray :memory: <workload.sql >/dev/null 2>stderr
mapfile -t parts < <(trace_files)
expect "${#parts[@]} > 10"
rm "${parts[@]:10}"
sync "$OUT"/*
small=${parts[0]}
sample 'events in the small trace' "$(TRACE=$small info .events) / 1e6" M
sample 'events in the large trace' "$(info .events) / 1e6" M
size=$(stat -c %s "$small")
index_start=$(tail -c 16 "$small" | od -An -N 8 -t u8 | tr -d ' ')
sample 'index' "100 * (1 - $index_start / $size)" '% of the file'

middle_ns=$(xrayctl last --json "${parts[4]}" | query '.threads[0].last_ns')
window=(--from "${middle_ns}ns" --to "$((middle_ns + 10000000))ns")
one_core=(taskset -c "$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')")
# A fast answer counts only if it is the same answer.
xrayctl report --json "$small" >expected
"${one_core[@]}" xrayctl report --json "$small" | diff expected -
head -c "$index_start" "$small" >without-index.xray
xrayctl tree --json --around sqlite3RunParser without-index.xray >expected
xrayctl tree --json --around sqlite3RunParser "$small" | diff expected -
rm without-index.xray

READERS=(report account stack last 'tree --merge' 'tree --around sqlite3VdbeExec' 'slowest sqlite3BtreeInsert'
	'calls -n 10 --sort duration sqlite3BtreeInsert' 'export -f folded -o -' 'export -f pprof -o -')

for _ in $(rounds | head -n 3); do
	whole=$(seconds xrayctl report "$OUT")
	sample 'report' "$whole" s
	sample '  on one core' "$(seconds "${one_core[@]}" xrayctl report "$OUT")" s "$whole" 'all cores'
	sample '  of a 10 ms window' "$(seconds xrayctl report "${window[@]}" "$OUT")" s "$whole" report
	sample 'last' "$(seconds xrayctl last "$OUT")" s "$whole" report
	merged=$(seconds xrayctl tree --merge "$OUT")
	for reader in 'tree --around' calls slowest; do
		read -ra words <<<"$reader"
		sample "$reader sqlite3RunParser" "$(seconds xrayctl "${words[@]}" sqlite3RunParser "$OUT")" s "$merged" 'tree --merge'
	done
	for reader in "${READERS[@]}"; do
		read -ra words <<<"$reader"
		short=$(seconds xrayctl "${words[@]}" "$small")
		sample "${reader:0:32}: large" "$(seconds xrayctl "${words[@]}" "$OUT")" s "$short" small
	done
done
for _ in $(rounds) $(rounds); do
	ours=$(seconds xrayctl account "$small")
	sample 'account, small' "$ours" s
	[[ ! -v BENCH_OLD_XRAYCTL ]] ||
		sample '  by the earlier build' "$(seconds "$BENCH_OLD_XRAYCTL" account "$small")" s "$ours" ours
done
