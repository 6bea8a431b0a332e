#!/usr/bin/env bash
# <xrayd.h>: frames, annotations, pauses and snapshots.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../linked.sh"

STRICT=(-Wall -Wextra -Wshadow -Wundef -Wconversion -Wformat=2 -pedantic -Werror -I"$INCLUDE")

# speak LINE...: runs tests/programs/speaker.c through these commands.
speak() {
	[[ -e speaker ]] || build speaker.c -I"$INCLUDE"
	rm -rf "$OUT"
	printf '%s\n' "$@" | expect_status 0 traced ./speaker
	expect_empty stderr
}

# tree JQ_FILTER: on each row of the trace's call tree.
tree() {
	xrayctl tree --json "$OUT" | jq -r ".threads[].tree[] | $1"
}

# The labels and annotations in the trace, on one line.
texts() {
	tree '.text // empty | select(. != "")' | paste -sd ' '
}

expect_early_frame() {
	./program
	rm -rf "$OUT"
	traced ./program
	expect_eq "$(info .events) $(report '.functions | length') $(texts)" '5 1 <start> <early>'
}

the_header_needs_no_link_flag() {
	local compiler=$1 source=$SOURCE_DIR/tests/programs/early_frame.c flags linker code

	read -ra flags <<<"${*:2}"
	need "$compiler"
	[[ $* != *-masm=* ]] || need_x86_64
	echo 'int main(void) { return 0; }' | cc -fPIC -c -x c - -o main.o
	for code in '-fPIE -pie' '-fno-pie -no-pie'; do
		for linker in bfd gold lld; do
			command -v ld.$linker >/dev/null || continue
			# shellcheck disable=SC2086 # two flags
			compile "$compiler" "${STRICT[@]}" $code -fuse-ld=$linker main.o "${flags[@]}" "$source" -o program
			expect_early_frame
		done
	done
	compile "$compiler" "${STRICT[@]}" -fPIC -shared -Wl,-z,defs "${flags[@]}" "$source" -o libearly.so
	cc main.o -Wl,--no-as-needed "$PWD/libearly.so" -o program
	expect_early_frame
}
SLEDS='-fxray-instrument -fxray-instruction-threshold=1'
check the_header_needs_no_link_flag gcc -std=c99 -O0 -finstrument-functions
check the_header_needs_no_link_flag gcc -O2 -masm=intel -finstrument-functions
check the_header_needs_no_link_flag g++ -std=c++11 -O2 -Wold-style-cast -Wzero-as-null-pointer-constant -finstrument-functions -xc++
check the_header_needs_no_link_flag clang++ -std=c++11 -O0 -finstrument-functions -xc++
for clang in "${CLANGS[@]}"; do
	check the_header_needs_no_link_flag "$clang" -std=c99 -O2 "$SLEDS"
done

the_header_can_be_compiled_away() {
	build_hooked gcc early_frame.c "${STRICT[@]}" -DXRAYD_DISABLE -c -o c.o
	build_hooked g++ early_frame.c "${STRICT[@]}" -DXRAYD_DISABLE -c -o cpp.o
	expect_no_match <(nm c.o cpp.o) xrayd
}
check the_header_can_be_compiled_away

pkg_config_finds_the_header_and_asks_for_no_library() {
	export PKG_CONFIG_PATH=$BUILD_DIR/include PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1

	need pkg-config
	expect_match <(pkg-config --cflags xrayd) '^-I/'
	expect_eq "$(pkg-config --libs xrayd | xargs)" ''
	expect_match <(pkg-config --variable=preload xrayd) '^/.*/libxraypreload.so$'
}
check pkg_config_finds_the_header_and_asks_for_no_library

without_tracing_the_calls_do_nothing() {
	local program

	build speaker.c -I"$INCLUDE"
	build_hooked gcc speaker.c -fno-instrument-functions -o plain
	build_hooked gcc speaker.c -static -o static
	for program in ./speaker 'traced ./plain' 'traced ./static'; do
		printf '%s\n' begin 'annotate 1 a' 'filter 1' pause resume snapshot end | $program >stdout
		expect_eq "$(sort -u stdout)" 0
	done
	[[ ! -e $OUT ]]
}
check without_tracing_the_calls_do_nothing

the_filter_chooses_annotations() {
	speak 'annotate 1 a' 'annotate 0 no' 'filter 6' 'annotate 1 no' 'annotate 3 b' errno 'filter 0' errno \
		'filter -1' 'annotate -2147483648 c' unprintable
	expect_eq "$(texts)" '<a> <b> <Numerical argument out of domain> <c> <%ls>'
	expect_eq "$(tree 'select(.text == "<a>") | .function')" annotated
}
check the_filter_chooses_annotations

a_long_annotation_is_whole_up_to_the_limit() {
	speak 'long '{255,256,257,8192,8193,100000}
	expect_eq "$(tree '"\(.size_bytes) \(.cut) \(.text | test("^.0+1]$"))"' | xargs)" \
		'255 false true 256 false true 257 false true 8192 false true 8193 true false 100000 true false'
}
check a_long_annotation_is_whole_up_to_the_limit

the_slow_frame_of_600_is_found_with_its_cause() {
	if [[ $1 == gcc ]]; then
		build_hooked gcc "$SOURCE_DIR/examples/frames.c"
	else
		CLANG=$1 build "$SOURCE_DIR/examples/frames.c" -I"$INCLUDE"
	fi
	traced ./frames >stdout
	xrayctl frames --json "$OUT" >frames.json
	expect_eq "$(jq -c '[.count, (.slowest[0] | .number, .label, .calls, .annotations)]' frames.json)" \
		'[600,417,"boss fight",11,1]'
	expect_eq "$(jq -r '.frame.tree[] | select(.total_ns >= 80e6 or .text) | .name // .text' frames.json | xargs)" \
		'main render draw_sprite load_texture cache miss: boss.png'
}
for compiler in gcc "${CLANGS[@]}"; do
	check the_slow_frame_of_600_is_found_with_its_cause "$compiler"
done

a_pause_holds_one_thread_and_nests() {
	speak resume alpha pause alpha 'annotate 1 no' begin thread pause resume alpha resume alpha
	expect_eq "$(xargs <stdout)" '1 1 0 0 0 0 0 0 0 0 1 1'
	expect_calls alpha 3 annotated 0
	expect_emitted 8
}
check a_pause_holds_one_thread_and_nests

a_pause_holds_in_a_handler_that_interrupts_another() {
	build nested_pause.c -I"$INCLUDE"
	traced ./nested_pause
	expect_calls hidden 0
}
check a_pause_holds_in_a_handler_that_interrupts_another

off_silences_the_calls_and_a_pause_outlasts_it() {
	build speaker.c -I"$INCLUDE"
	XRAYD_OPTIONS=start=off start traced ./speaker
	ask begin 0 '<no>'
	ask pause
	xrayctl on "$pid"
	ask annotate 1 no
	ask resume
	expect_eq "$REPLY" 1
	ask annotate 1 on
	xrayctl off "$pid"
	ask annotate 1 no
	expect_eq "$REPLY" 0
	finish
	expect_eq "$(texts)" '<on>'
	expect_calls annotated 1
}
check off_silences_the_calls_and_a_pause_outlasts_it

a_snapshot_writes_a_flight_recording() {
	build speaker.c -I"$INCLUDE"
	use_collector "$1"
	XRAYD_OPTIONS=mode=flight start traced ./speaker
	ask alpha
	[[ ! -d $OUT ]] || expect_empty <(trace_files)
	ask snapshot
	wait_for prints 1 calls alpha
	ask alpha
	finish
	collected
	expect_eq "$(trace_files | wc -l)" 2
	expect_calls alpha 2
}
check a_snapshot_writes_a_flight_recording private
check a_snapshot_writes_a_flight_recording xrayd

# Writes the examples of each entry of a man page to NAME.example, under the entry's first name.
extract_examples() {
	awk '/^\.S[SH]/ { name = $1 == ".SS" && $2 ~ /xray/ ? $2 : ""; gsub(/[(),]/, "", name) }
		/^\.EE/ { copies = 0 }
		copies { gsub(/\\-/, "-"); gsub(/\\e/, "\\"); print >(name ".example") }
		/^\.EX/ && name { copies = 1 }' "$SOURCE_DIR/man/$1"
}

# expect_documented PAGE NAME...: each is in the heading of an entry whose example uses it.
expect_documented() {
	local name first

	expect "$# > 5"
	for name in "${@:2}"; do
		first=$(grep -E "^\.SS.*\b$name\b" "$SOURCE_DIR/man/$1" | grep -oE '[_a-z]*xray[_:a-zA-Z0-9]*' | sed -n 1p) ||
			fail "$1 has no entry for $name"
		expect_match "$first.example" "\b$name\b"
	done
}

each_call_of_the_header_has_an_example_that_runs() {
	local example names

	extract_examples xrayd.3
	mapfile -t names < <(grep -oE '\b(xrayd_[a-z_]*[a-z]\(|struct scoped_[a-z]+)' "$INCLUDE/xrayd.h" |
		grep -oE '[a-z]+_[a-z_]+' | sort -u)
	expect_documented xrayd.3 "${names[@]}"
	for example in *.example; do
		cp "$example" example.c
		cp "$example" example.cpp
		[[ $example == xrayd::* ]] || build_hooked gcc example.c "${STRICT[@]}"
		build example.cpp "${STRICT[@]}"
		./example
		rm -rf "$OUT"
		traced ./example
		expect "$(info .events) > 0"
	done
}
check each_call_of_the_header_has_an_example_that_runs

each_call_of_llvms_interface_has_an_example_that_runs() {
	local CLANG=clang-22 example names

	extract_examples xrayd-llvm-api.7
	mapfile -t names < <(nm -D --defined-only "$PRELOAD" | grep -oE '__xray_[a-z].*' | grep -v _dso)
	expect_documented xrayd-llvm-api.7 "${names[@]}"
	for example in *.example; do
		{
			printf '#include <%s>\n' assert.h stdio.h xray/xray_log_interface.h
			echo '[[clang::xray_always_instrument, clang::xray_log_args(1), gnu::noinline]]'
			echo 'void work(long n) { asm volatile("" :: "r"(n)); }'
			echo 'int main() {'
			cat "$example"
			echo '}'
		} >example.cpp
		build_linked example.cpp -Wall -Werror -fxray-instruction-threshold=200 "${EVENT_FLAGS[@]}"
		./example >stdout
	done
}
check each_call_of_llvms_interface_has_an_example_that_runs
