#!/usr/bin/env bash
# xrayctl against llvm-xray, on every log that llvm-xray reads correctly.
. "$(dirname "$0")/../lib.sh"

LLVM=llvm-xray-22
SAMPLES=$SOURCE_DIR/../shared/logs/llvm

# same FILTER ARGUMENT...: both print the same, once FILTER has dropped what may differ.
same() {
	$LLVM "${@:2}" >theirs.raw
	xrayctl "${@:2}" >ours.raw
	[[ -s theirs.raw ]] || fail "$LLVM printed nothing for: ${*:2}"
	"$1" <theirs.raw >theirs
	"$1" <ours.raw >ours
	diff -u theirs ours | head -n 20 >&2 || fail "they differ on: ${*:2}"
}

# llvm-xray leaves a typed event's type on later records, gives old custom events CPU 0, and
# orders one tick's records by chance.
records() {
	sed -E '/typed-event/!s/\{ type: [0-9]+/{ type: 0/; /custom-event/s/cpu: [0-9]+//' >records
	grep -ao 'tsc: [0-9]*' records || true
	sort records
}

# Its stack frames have other numbers, and its times are rounded twice.
timeline() {
	jq -r '.stackFrames as $frames |
		def path: $frames[.] | (if .parent then (.parent | path) + ";" else "" end) + .name;
		.traceEvents[] | [.pid, .tid, .ph, (.sf | path), .ts] | @tsv' | sort -s -k 2,2
}

same_timeline() {
	$LLVM convert -f trace_event "$1" | timeline >theirs
	xrayctl convert -f trace_event "$1" | timeline >ours
	diff <(cut -f 1-4 theirs) <(cut -f 1-4 ours)
	paste theirs ours | awk '($5 - $10) ^ 2 > (0.0011 + $5 * 1e-15) ^ 2 { print; exit 1 }'
}

# Which of the stacks that tie come into the top ten is chance.
untied() {
	awk -v RS= '/^(Unique|Thread)/ || /^Sum/ && !tied[$2]++ { print $1, $2, $3 } /^Count/ { print $2 }'
}

# Vertices are numbered by chance, so each is named by its label.
by_label() {
	awk '!/->/ && /^F/ { name[$1] = $2 } { lines[NR] = $0 }
		END { for (i in lines) { $0 = lines[i]; if ($1 in name) $1 = name[$1]; if ($2 == "->") $3 = name[$3]; print } }' |
		sort
}

# Its flame values include callees, and ours do not.
with_callees() {
	awk '{ count = split($1, frames, ";"); path = frames[1] ";"
			for (i = 2; i < count; i++) { path = path frames[i] ";"; sum[path] += $2 } }
		END { for (path in sum) printf "%s %.0f\n", path, sum[path] }' | sort
}

# A colour's channels may be rounded the other way.
same_graph() {
	$LLVM "${@:2}" | "$1" >theirs
	xrayctl "${@:2}" | "$1" >ours
	diff <(sed -E 's/#[0-9A-F]{6}//g' theirs) <(sed -E 's/#[0-9A-F]{6}//g' ours)
	paste <(channels theirs) <(channels ours) | awk '($1 - $2) ^ 2 > 1 { print; exit 1 }'
}

channels() {
	{ grep -Eo '#[0-9A-F]{6}' "$1" || true; } | sed -E 's/#(..)(..)(..)/0x\1 0x\2 0x\3/' | xargs printf '%d\n'
}

same_statistics() {
	same cat account "$1"
	same cat account -f csv -s sum -r dsc -p 5 "$1"
	same sort stack --all --stack-format=flame --aggregation-type=count "$1"
	diff <($LLVM stack --all --stack-format=flame "$1" | sort) \
		<(xrayctl stack --all --stack-format=flame "$1" | with_callees)
	same_graph sort graph -e med -v sum -c 99p -b count "$1"
	same_graph sort graph -e count -v 90p -c min -b max "$1"
}

# Where threads take turns, llvm-xray takes one thread's last record for another's.
same_in_one_thread() {
	same untied stack "$1"
	same untied stack --aggregate-threads "$1"
}

random_logs_give_the_same_results() {
	need $LLVM cc
	compile cc -O1 -o random_log "$SOURCE_DIR/tests/programs/random_log.c"
	for threads in 1 2 3; do
		./random_log $threads "$1" $threads >log$threads
		same records convert -f yaml log$threads
		same_timeline log$threads
		same_statistics log$threads
	done
	same_in_one_thread log1
	same_graph by_label graph-diff -e sum -v count -c med -b min log1 log2
	[[ $1 != basic1 ]] || same cat convert -f raw log3
	[[ $1 != fdr[2-5] ]] || same cat fdr-dump log3
	[[ $1 != fdr[2-5] ]] || same sort fdr-dump --verify log3
}
for format in yaml basic{1,2,3} fdr{1,2,3,4,5}; do
	check random_logs_give_the_same_results "$format"
done

stock_logs_give_the_same_results() {
	need $LLVM
	for log in "$DATA"/stock/{basic-*,fdr-args-custom.xray}; do
		same cat convert -f yaml "$log"
		same_timeline "$log"
		same_statistics "$log"
		same_in_one_thread "$log"
	done
	for log in "$DATA"/stock/fdr-{3threads,many-blocks,ring-wrapped,typed-1}.xray; do
		same records convert -f yaml "$log"
		same cat fdr-dump "$log"
	done
	same cat fdr-dump --verify "$DATA/stock/fdr-args-custom.xray"
	same cat stack "$DATA/stock/basic-depth2.xray"
	same cat stack --per-thread-stacks "$DATA/stock/basic-depth2.xray"
	same cat account -f csv --recursive-calls-only "$DATA/stock/basic-1thread.xray"
}
check stock_logs_give_the_same_results

# Sorted into a basic log, they are within llvm-xray's reach.
logs_that_it_fails_on_give_what_it_finds_once_they_are_sorted() {
	need $LLVM
	for log in "$DATA"/stock/fdr-{3threads,many-blocks}.xray; do
		expect_status 1 $LLVM account "$log"
		$LLVM convert -f yaml "$log" | sed 's/^  version: .*/  version: 1/' >sorted.yaml
		diff <($LLVM account -f csv sorted.yaml) <(xrayctl account -f csv "$log")
	done
}
check logs_that_it_fails_on_give_what_it_finds_once_they_are_sorted

llvm_samples_give_the_same_results() {
	local compared=0

	need $LLVM
	[[ -d $SAMPLES ]] || skip "LLVM's test data is not beside the source"
	for log in "$SAMPLES"/{logs,traces}/*; do
		same records convert -f yaml "$log"
		expect_status 0 xrayctl account "$log"
		if $LLVM account -d "$log" >/dev/null 2>&1; then
			same cat account -d -f csv "$log"
			same_graph sort graph -d -e sum -v count -c max "$log"
			compared=$((compared + 1))
		fi
	done
	expect "$compared >= 18"
	same_graph by_label graph-diff -e sum -v sum -c sum -b sum "$SAMPLES"/traces/graph-diff-[AB].yaml
	same cat fdr-dump --verify "$SAMPLES/logs/fdr-log-version-1.xray"
	same cat stack --aggregate-threads "$SAMPLES/traces/stack-simple-case.yaml"
	for map in "$SAMPLES"/maps/*; do
		same cat extract "$map"
		$LLVM extract "$map" >nameless.yaml
		same cat account -m nameless.yaml "$SAMPLES/logs/naive-log-simple.xray"
	done
}
check llvm_samples_give_the_same_results

binaries_give_the_same_maps_names_and_lines() {
	need $LLVM
	build tail_calls.c -g "$@"
	same cat extract tail_calls
	same cat extract -s tail_calls
	XRAY_OPTIONS='patch_premain=true xray_mode=xray-basic' \
		XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 ./tail_calls >/dev/null
	same cat account -d -m tail_calls xray-log.*
	same cat convert -f yaml -y -m tail_calls xray-log.*
}
check binaries_give_the_same_maps_names_and_lines -pie
check binaries_give_the_same_maps_names_and_lines -no-pie -gdwarf-4
