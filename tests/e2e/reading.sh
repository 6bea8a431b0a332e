#!/usr/bin/env bash
# The readers on logs that xrayd did not write: inputs, maps, bad input, limits and the terminal.
. "$(dirname "$0")/../lib.sh"

STOCK=$DATA/stock

# trace RECORD...: a YAML trace of "KIND ID TSC" records.
trace() {
	printf 'header: { version: 1, cycle-frequency: 1000000000 }\nrecords:\n'
	printf '%s\n' "$@" | awk '{ print "  - { kind: function-" $1 ", func-id: " $2 ", tsc: " $3 " }" }'
}

random_log() {
	[[ -e random_log ]] || compile cc -O1 -o random_log "$SOURCE_DIR/tests/programs/random_log.c"
	./random_log "$@"
}

# refuses REGEX ARGUMENT...
refuses() {
	expect_status 1 xrayctl "${@:2}"
	expect_match stderr "$1"
	expect_empty stdout
}

# Makes ./app and a basic log of it, ./log.
stock_log() {
	cat >app.c <<-'EOF'
		__attribute__((noinline)) static int inner(int x) { __asm__ volatile(""); return x + 1; }
		__attribute__((noinline)) int outer(int x) { return inner(x) * 3; }
		int main(int argc, char **argv) { return outer(argc) - 6; }
	EOF
	build app.c "$@"
	XRAY_OPTIONS='patch_premain=true xray_mode=xray-basic' \
		XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 ./app 2>/dev/null
	mv xray-log.* log
}

names() {
	xrayctl report --json --sort name "$@" | jq -r '[.functions[].name] | join(" ")'
}

every_stock_log_is_read_with_no_flag() {
	for expected in 3threads:1026 many-blocks:1402 ring-wrapped:187 typed-3:57; do
		TRACE=$STOCK/fdr-${expected%:*}.xray
		expect_eq "$(info .events)" "${expected#*:}"
		for command in account stack graph report; do
			expect_status 0 xrayctl $command "$TRACE"
		done
	done
	expect_eq "$(grep -c warning stderr)" 1
	expect_match stderr 'skipped 6 bytes'
	xrayctl convert -f yaml -sort=false "$STOCK/fdr-ring-wrapped.xray" | grep -o 'tsc: [0-9]\+' | sort -c
}
check every_stock_log_is_read_with_no_flag

a_log_may_be_compressed_or_piped() {
	need zstd cc
	for format in yaml basic3 fdr5; do
		random_log 1 $format 3 "$([[ $format == yaml ]] && echo 8000 || echo 60000)" >log
		taskset -c "$(taskset -pc $$ | grep -Eo '[0-9]+$')" xrayctl account log >expected
		xrayctl account log | cmp - expected
		xrayctl account - <log | cmp - expected
		zstd -q <log | xrayctl account - | cmp - expected
		xrayctl account <(zstd -q <log) | cmp - expected
	done
}
check a_log_may_be_compressed_or_piped

folders_are_searched_one_level_down() {
	refuses 'no xray.data here' report
	mkdir -p traces/user
	refuses 'holds no trace' report traces
	cp "$STOCK/basic-1thread.xray" traces/a.xray
	cp "$STOCK/basic-1thread.xray" traces/user/xray-log.b
	touch traces/new.xray traces/notes.txt
	expect_status 0 xrayctl info --json traces traces/a.xray
	expect_eq "$(jq .events stdout)" 100
	expect_match stderr 'new.xray is empty'
}
check folders_are_searched_one_level_down

flags_take_all_of_llvms_spellings() {
	local log=$STOCK/basic-1thread.xray map=$STOCK/map-clang22.yaml

	xrayctl account --format=csv --sort=sum --sortorder=dsc --top=2 --instr_map="$map" "$log" >expected
	expect_eq "$(wc -l <expected)" 3
	xrayctl account "$log" -format csv -sort=sum -r dsc --p 2 -instr_map "$map" -k -d=false | cmp - expected
	xrayctl account -f=csv -s sum -sortorder=dsc -top 2 -m "$map" -keep-going=true -o file -- "$log"
	cmp file expected
	xrayctl graph-diff -m1 "$map" --instr-map-2="$map" -k1 --d2 -t 3 "$log" "$log" >graph
	expect_no_match graph '#'
	for wrong in -bogus -f=xml -k=maybe -p=x -o --from=5 --depth=0; do
		expect_status 2 xrayctl account "$log" $wrong
	done
	expect_status 2 xrayctl stack --all "$log"
	expect_status 2 xrayctl acount
	expect_match stderr 'did you mean account'
}
check flags_take_all_of_llvms_spellings

what_is_no_log_is_named() {
	echo hello >text
	head -c 4096 /dev/zero >zeroes
	printf '\x09\0\x01\0%28s' '' >future
	refuses 'not an XRay log' account text
	refuses 'not an XRay log' account zeroes
	refuses 'not an XRay log' account "$STOCK/map-clang22.yaml"
	refuses 'is a program' account /bin/sh
	refuses 'unknown version 9 of the FDR' account future
	refuses 'No such file' account missing
	refuses 'in the basic format, not FDR' fdr-dump "$STOCK/basic-1thread.xray"
	refuses 'in the basic format, not YAML' convert --input-format=yaml "$STOCK/basic-1thread.xray"
	refuses 'no instrumentation map' extract /bin/sh
	refuses 'neither' account -m text "$STOCK/basic-1thread.xray"
	trace 'entre 1 5' >typo
	refuses "line 3: kind cannot be 'function-entre'" account typo
}
check what_is_no_log_is_named

verify_names_the_offset_and_the_rule() {
	expect_status 0 xrayctl fdr-dump --verify "$STOCK/fdr-3threads.xray"
	cp "$STOCK/fdr-3threads.xray" log
	printf '\x0d' | dd of=log bs=1 seek=64 conv=notrunc status=none
	expect_status 1 xrayctl fdr-dump --verify log
	expect_match stderr 'offset 64: WallTime must follow NewBuffer'
	expect_status 0 xrayctl fdr-dump log
	expect_match stdout 'Function Exit'
	expect_match stderr 'skipped [0-9]+ bytes'
	expect_status 1 xrayctl fdr-dump --verify "$STOCK/fdr-typed-3.xray"
	expect_match stderr 'offset 683: the block ends inside a record'
}
check verify_names_the_offset_and_the_rule

noise_in_a_log_makes_up_no_function_and_no_time() {
	local log=$STOCK/fdr-many-blocks.xray

	for ((offset = 3001; offset < 3033; offset++)); do
		cp "$log" log
		printf '\x80%.0s' {1..24} | cat - <(printf '\xff%.0s' {1..8}) | dd of=log bs=1 seek=$offset conv=notrunc status=none
		expect_status 0 xrayctl report --json log
		expect_eq "$(grep -c warning stderr)" 1
		jq -e '.events > 1300 and all(.functions[]; .max_ns < 1e8 and (.name | length) < 8)' stdout
	done
}
check noise_in_a_log_makes_up_no_function_and_no_time

yaml_reads_the_same_however_it_was_saved() {
	save() {
		printf '\xef\xbb\xbf# saved\r\n\r\n'
		sed 's/}$/} # note\r\n/; s/$/\r/' "$1"
	}
	xrayctl convert -f yaml "$STOCK/fdr-args-custom.xray" >clean
	xrayctl convert -f yaml -y -m "$STOCK/map-clang22.yaml" clean >expected
	expect_match expected 'leaf\(int\)'
	save clean >messy
	save "$STOCK/map-clang22.yaml" >map
	iconv -t UTF-16 clean >wide
	for log in messy wide; do
		expect_status 0 xrayctl convert -f yaml -y -m map $log
		cmp stdout expected
		expect_empty stderr
	done
}
check yaml_reads_the_same_however_it_was_saved

limits_are_refused() {
	{ trace 'enter 1 1' && printf '  - ' && head -c 1000000 /dev/zero | tr '\0' '['; } >deep
	refuses 'nested deeper than the limit' account deep
	{ trace 'enter 1 1' && printf '  - { kind: custom-event, tsc: 2, data: %s }\n' "$(head -c 16777217 /dev/zero | tr '\0' x)"; } >large
	refuses 'longer than the limit' account large
}
check limits_are_refused

names_stay_text_in_every_output() {
	need dot
	cat >map <<-'EOF'
		- { id: 1, address: 1, function: 1, kind: function-enter, function-name: "=a\"b\\;{<x>|}\n\e[2J" }
		- { id: 2, address: 2, function: 2, kind: function-enter, function-name: !!binary /2JhZA== }
	EOF
	trace 'enter 1 1' 'enter 2 2' 'exit 2 3' 'exit 1 9' >log
	expect_eq "$(xrayctl convert -f trace_event -y -m map log | jq -c '[.traceEvents[0, 1].name]')" \
		'["=a\"b\\;{<x>|}\n\u001b[2J","�bad"]'
	xrayctl report --json -m map log | jq -e '.functions | length == 2'
	xrayctl graph -v sum -m map log | dot -Tsvg >graph.svg
	xrayctl graph-diff -v sum -m map log log | dot -Tsvg >>graph.svg
	expect_eq "$(grep -c '>=a&quot;b\\;{&lt;x&gt;|}' graph.svg)" 2
	xrayctl account -f csv -m map log >table
	expect_match table "\"'=a\"\"b"
	xrayctl stack --all --stack-format=flame --aggregate-threads -m map log >flame
	expect_eq "$(awk -F ';' '{ print NF $NF }' flame | xargs)" '2 7 3 1'
	for command in report account stack; do
		xrayctl $command -m map log
	done >text
	expect_no_match text $'\e'
	iconv -f UTF-8 text table flame >/dev/null
}
check names_stay_text_in_every_output

a_stripped_binary_is_named_by_its_debug_file_or_its_linker_map() {
	need objcopy
	stock_log -g -ffunction-sections -fuse-ld=bfd -Wl,-Map=app.map,--build-id
	objcopy --only-keep-debug app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug app
	xrayctl account -m app log >table
	expect_match table 'app.c:[0-9]+:[0-9]+: outer'
	rm app.debug
	names -m app log >nameless
	expect_no_match nameless outer
	expect_eq "$(names -m app --linker-map app.map log)" 'inner main outer'
	build app.c -O0 -fuse-ld=bfd -Wl,-Map=other.map -o other
	refuses 'another link' report -m app --linker-map other.map log
}
check a_stripped_binary_is_named_by_its_debug_file_or_its_linker_map

maps_of_every_kind_of_binary_are_read() {
	need ld.lld
	cat >events.c <<-'EOF'
		void __xray_TypedEvent(void) {}
		[[clang::xray_always_instrument]] void f(void) { __xray_typedevent(1, "x", 1); }
	EOF
	for target in x86_64 aarch64; do
		CLANG=clang-19 build events.c -std=c2x --target=$target-linux-gnu -c -fPIC -o events.o
		ld.lld -shared -o events.so events.o
		xrayctl extract -s events.so >map
		expect_match map 'kind: typed-event.*function-name: f,'
		xrayctl extract -s -o again map
		cmp again map
	done

	# Version 1 holds absolute addresses, which a PIE leaves to relocations.
	cat >old.s <<-'EOF'
		.text
		.type old, @function
		old: ret
		.section xray_instr_map, "aw"
		.quad old, old
		.byte 0, 1, 1
		.zero 13
	EOF
	$CLANG -c old.s
	ld.lld -shared -o old.so old.o
	xrayctl extract -s old.so >map
	expect_match map 'function-name: old, version: 1'
}
check maps_of_every_kind_of_binary_are_read

selectors_reach_every_reader() {
	trace 'enter 1 100' 'enter 2 110' 'exit 2 120' 'enter 3 130' 'exit 3 190' 'exit 1 200' >log
	expect_eq "$(names --min-duration 50ns log)" '#1 #3'
	expect_eq "$(names --to 25ns log)" '#1 #2'
	expect_eq "$(names log -n2)" '#1 #2'
	expect_eq "$(xrayctl account -f csv --under '#3' log | cut -d , -f 1 | xargs)" 'funcid 3'
	expect_eq "$(xrayctl stack --all --stack-format=flame --aggregate-threads --depth 1 log)" '#1; 100'
	refuses 'no function in the trace matches' report --function nothing log
	refuses 'no thread in the trace matches' graph --thread 5 log
	refuses 'no process in the trace matches' convert -f yaml --process 5 -o out log
	[[ ! -e out ]]
}
check selectors_reach_every_reader

the_skip_list_is_what_clang_and_the_selectors_take() {
	local records=()

	stock_log
	id=$(xrayctl extract -s app | sed -n 's/.*id: \([0-9]*\).*name: inner.*/\1/p' | head -n 1)
	for ((i = 0; i < 1000; i++)); do
		records+=("enter $id $((i * 20))" "exit $id $((i * 20 + 10))")
	done
	trace "${records[@]}" >hot
	xrayctl report -m app --write-skip skip --write-attr-list attributes hot
	expect_eq "$(names -m app --skip @skip log)" 'main outer'
	build app.c -fxray-attr-list=attributes
	xrayctl extract -s app >map
	expect_match map outer
	expect_no_match map inner
}
check the_skip_list_is_what_clang_and_the_selectors_take

output_never_costs_a_file() {
	cp "$STOCK/fdr-3threads.xray" log
	refuses 'is an input' convert -o log log
	cmp log "$STOCK/fdr-3threads.xray"
	echo old >out
	trace 'enter -1 1' >negative
	refuses 'cannot hold the function id -1' convert -f fdr -o out negative
	expect_eq "$(<out)" old
	refuses 'No space left' convert -f yaml -o /dev/full log
	expect_status 0 xrayctl convert -o out "$STOCK/fdr-args-custom.xray"
	expect_match stderr '3 were left out'
}
check output_never_costs_a_file

a_closed_pipe_ends_it_in_silence() {
	need cc
	random_log 1 fdr5 1 60000 >log
	{ env --default-signal xrayctl convert -f yaml log 2>stderr || true; } | head -n 1 >first
	expect_eq "$(<first)" ---
	expect_empty stderr
}
check a_closed_pipe_ends_it_in_silence

# A full pipe holds the command up for more than the second after which the bar shows.
a_terminal_gets_colour_and_a_progress_bar() {
	need script cc
	random_log 1 fdr5 1 60000 >log
	TERM=xterm script -qec 'xrayctl convert -f yaml log | { sleep 1.5; cat >/dev/null; }' /dev/null >screen
	expect_match screen $'\\[#* *\\] +[0-9]+%.*\r\e\\[K$'
	TERM=xterm NO_COLOR='' script -qec 'xrayctl report log' /dev/null >screen
	expect_match screen $'\e\\[1m'
	TERM=xterm NO_COLOR=1 script -qec 'xrayctl report log' /dev/null >screen
	expect_no_match screen $'\e\\[[0-9]+m'
}
check a_terminal_gets_colour_and_a_progress_bar

# A full pipe holds the command up here too, with the bar on the screen.
an_interrupt_takes_the_progress_bar_away() {
	need script cc
	random_log 1 fdr5 1 400000 >log
	cat >interrupt <<-'EOF'
		mkfifo pipe
		env --default-signal xrayctl convert -f yaml log >pipe &
		exec 3<pipe
		head -c 1 <&3 >/dev/null
		sleep 1.5
		head -c 40M <&3 >/dev/null
		kill -INT $!
		wait $!
		echo "status $?"
	EOF
	TERM=xterm script -qec 'bash interrupt' /dev/null >screen
	expect_match screen $'%\r\e\\[Kstatus 130'
}
check an_interrupt_takes_the_progress_bar_away
