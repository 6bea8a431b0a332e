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

# The texts in the trace, which the programs put in angle brackets.
texts() {
	llvm-xray fdr-dump "$OUT"/*.xray | { grep -aoE "<[A-Za-z%][a-z% ]*>'" || true; } | tr -d "<>'" | xargs
}

expect_early_frame() {
	./program
	rm -rf "$OUT"
	traced ./program
	expect_eq "$(info .events) $(report '.functions | length') $(texts)" '5 1 start early'
}

the_header_needs_no_link_flag() {
	local compiler=$1 source=$SOURCE_DIR/tests/programs/early_frame.c flags linker code

	read -ra flags <<<"${*:2}"
	need "$compiler" llvm-xray
	echo 'int main(void) { return 0; }' | cc -fPIC -c -x c - -o main.o
	for code in '-fPIE -pie' '-fno-pie -no-pie'; do
		for linker in bfd gold lld; do
			command -v ld.$linker >/dev/null || continue
			# shellcheck disable=SC2086 # two flags
			"$compiler" "${STRICT[@]}" $code -fuse-ld=$linker main.o "${flags[@]}" "$source" -o program
			expect_early_frame
		done
	done
	"$compiler" "${STRICT[@]}" -fPIC -shared -Wl,-z,defs "${flags[@]}" "$source" -o libearly.so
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
	need llvm-xray
	speak 'annotate 1 a' 'annotate 0 no' 'filter 6' 'annotate 1 no' 'annotate 3 b' errno 'filter 0' errno \
		'filter -1' 'annotate -2147483648 c' unprintable
	expect_eq "$(llvm-xray fdr-dump "$OUT"/* | grep -aoE "<[^<>]*>'" | tr -d "\n'")" \
		'<a><b><Numerical argument out of domain><c><%ls>'
}
check the_filter_chooses_annotations

a_pause_holds_one_thread_and_nests() {
	speak resume alpha pause alpha 'annotate 1 no' begin thread pause resume alpha resume alpha
	expect_eq "$(xargs <stdout)" '1 1 0 0 0 0 0 0 0 0 1 1'
	expect_calls alpha 3 annotated 0
	expect_emitted 8
}
check a_pause_holds_one_thread_and_nests

off_silences_the_calls_and_a_pause_outlasts_it() {
	need llvm-xray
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
	expect_eq "$(texts)" on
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
