#!/usr/bin/env bash
# What long lists of names and globs add, in a program of 100,000 functions.
. "$(dirname "$0")/../lib.sh"

section 'Long selections over 100,000 functions: elapsed time, and what the list adds to it'

if [[ ! -x $CACHE/many-functions ]]; then
	{
		echo '#include <unistd.h>'
		seq -f 'void handler_%g_step(void) {}' 0 99999
		echo 'int main(void) {'
		seq -f 'handler_%g_step();' 0 99999
		echo 'char c; while (read(0, &c, 1) > 0) write(1, &c, 1); }'
	} >many.c
	"$CLANG" -O0 -fxray-instrument -fxray-instruction-threshold=1 many.c -o "$CACHE/many-functions"
fi
seq -f 'handler_%g_step' 0 10 99999 >names
seq -f '*_%g_st*' 10 100 99999 >globs
seq 1000 1299 | sed 's/./[&]/g; s/.*/*&[_]*/' >sets
seq -f 'absent_%g_step' 0 9999 | cat - names >half

handlers() {
	report '[.functions[] | select(.name | startswith("handler"))] | length'
}

# adds LABEL BASELINE COMMAND...
adds() {
	sample "  $1 adds" "$(seconds "${@:3}") - $2" s
}

for _ in $(rounds | head -n 3); do
	discard_traces
	# The same calls as the list of names, chosen by one glob.
	plain=$(seconds xrayctl record --only '*0_step' -- many-functions </dev/null)
	sample 'record, with one glob' "$plain" s
	for list in names half; do
		discard_traces
		adds "only=@$list, $(wc -l <$list) names," "$plain" \
			xrayctl record --only @$list -- many-functions </dev/null
		expect_eq "$(handlers)" 10000
	done

	discard_traces
	plain=$(seconds xrayctl record -- many-functions </dev/null)
	sample 'record, with no selection' "$plain" s
	reading=$(seconds xrayctl report "$OUT")
	sample 'report' "$reading" s
	command time -f %M -o peak_kib xrayctl report "$OUT" >/dev/null
	sample '  its memory' "$(<peak_kib) / 1024" MiB
	adds '--skip @names' "$reading" xrayctl report --skip @names "$OUT"
	adds '--skip @globs' "$reading" xrayctl report --skip @globs "$OUT"
	discard_traces
	sample 'record: skip=@globs, 1000 globs, adds' \
		"$(seconds xrayctl record --skip @globs -- many-functions </dev/null) - $plain" s
	expect_eq "$(handlers)" 99000
	discard_traces
	adds 'skip=@sets, 300 globs of sets alone,' "$plain" \
		xrayctl record --skip @sets -- many-functions </dev/null
	expect_eq "$(handlers)" 97000

	XRAYD_OPTIONS=start=off start traced many-functions
	ask
	plain=$(seconds xrayctl on "$pid")
	sample 'on, with no selection' "$plain" s
	xrayctl off "$pid" >/dev/null
	adds 'on --only @names' "$plain" xrayctl on --only @names "$pid"
	expect_eq "$(status_of "$pid" .patched)" 10000
	xrayctl off "$pid" >/dev/null
	adds 'on --skip @globs' "$plain" xrayctl on --skip @globs "$pid"
	finish
	collected
	rm -f to_program from_program
done
