#!/usr/bin/env bash
# What the library adds to a process that does nothing, and how long switching takes.
. "$(dirname "$0")/../lib.sh"

section 'Startup and switching, under xrayd'

# functions-COUNT reads a character and ends. Its other functions are renamed copies of one object.
seq -f 'void function_%.0f(void) {}' 1000 >functions.c
echo 'int getchar(void); void copy_1_function_1(void);
	__attribute__((xray_never_instrument)) int main(void) { copy_1_function_1(); getchar(); }' >main.c
build functions.c -c -o functions.o
for copy in {1..100}; do
	objcopy --prefix-symbols "copy_${copy}_" functions.o "copy_$copy.o"
done
build main.c copy_{1..10}.o -o functions-10000
build main.c copy_{1..100}.o -o functions-100000

# added_ms RUNS PROGRAM
added_ms() {
	hyperfine -N --warmup 2 --runs "$1" --prepare "sleep ${PAUSE:-0}" --export-json times.json \
		"env LD_PRELOAD= $2" "env LD_PRELOAD='$PRELOAD' $2" >/dev/null 2>&1
	jq '(.results[1].median - .results[0].median) * 1000' times.json
}

start_xrayd
for _ in $(rounds); do
	sample 'added to a process with no sleds' "$(added_ms 200 true)" ms
	small=$(PAUSE=0.05 added_ms 10 ./functions-10000)
	sample 'added with 10,000 functions' "$small" ms
	sample 'added with 100,000 functions' "$(PAUSE=0.2 added_ms 5 ./functions-100000)" ms "$small" 10,000
	wait_for no_segments
	expect_calls copy_1_function_1 19
	discard_traces

	XRAYD_OPTIONS=start=off start traced ./functions-10000
	wait_for prints 0 status_of "$pid" .patched
	sample 'xrayctl on, 10,000 functions' "$(seconds xrayctl on "$pid") * 1000" ms
	expect_eq "$(status_of "$pid" .patched)" 10000
	sample 'xrayctl off, 10,000 functions' "$(seconds xrayctl off "$pid") * 1000" ms
	finish
done
collected
