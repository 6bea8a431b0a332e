#!/usr/bin/env bash
# Many threads, a fork for each request, and many libraries.
. "$(dirname "$0")/../lib.sh"

section 'Many threads, processes and libraries'

THREADS=${THREADS:-5000} REQUESTS=${REQUESTS:-10000} LIBRARIES=${LIBRARIES:-1000}

build many_threads.c
build fork_server.c

# Copies of one library, linked into linked-COUNT or opened one by one by ./opener COUNT.
echo 'void function(void) {}' >library.c
echo 'void function(void); int main(void) { function(); }' >linked.c
cat >opener.c <<-'EOF'
	#include <dlfcn.h>
	#include <stdio.h>
	#include <stdlib.h>
	int main(int argc, char **argv)
	{
		char name[32];

		for (int i = atoi(argv[1]); i; i--) {
			sprintf(name, "./libcopy%d.so", i);
			((void (*)(void))dlsym(dlopen(name, RTLD_NOW), "function"))();
		}
	}
EOF
build library.c -fPIC -shared -o library.so
build opener.c
for ((i = 1; i <= LIBRARIES; i++)); do
	cp library.so "libcopy$i.so"
done
for count in $((LIBRARIES / 10)) "$LIBRARIES"; do
	mapfile -t libraries < <(seq -f -lcopy%.0f "$count")
	"$CLANG" -O2 linked.c -o "linked-$count" -L. -Wl,--no-as-needed,-rpath,"$PWD" "${libraries[@]}"
done

# cpu_seconds COMMAND...: of the command and its children. Its output goes to the file stdout.
cpu_seconds() {
	local TIMEFORMAT='%3U + %3S'

	calc "$({ time "$@" >stdout 2>stderr; } 2>&1)"
}

# The dynamic linker's own time grows with the square of the count, so it is left out.
# added_us COUNT PROGRAM: for each library, from the fastest of several runs.
added_us() {
	hyperfine -N --runs 3 --prepare 'sleep 0.1' --export-json times.json \
		"env LD_PRELOAD= $2" "env LD_PRELOAD='$PRELOAD' $2" >/dev/null 2>&1
	jq "(.results[1].min - .results[0].min) * 1e6 / $1" times.json
}

# library_rows TITLE PROGRAM_PREFIX CALLS
library_rows() {
	local few=$((LIBRARIES / 10)) small

	small=$(added_us $few "$2$few")
	sample "added for each of $few libraries, $1" "$small" us
	sample "added for each of $LIBRARIES libraries, $1" "$(added_us "$LIBRARIES" "$2$LIBRARIES")" us \
		"$small" $few
	wait_for no_segments
	expect_eq "$(report '[.functions[] | select(.name == "function") | .calls] | add')" "$3"
	discard_traces
}

for _ in $(rounds | head -n 3); do
	plain_cpu=$(cpu_seconds ./fork_server "$REQUESTS" 10)
	plain=$(<stdout)
	sample 'a fork for each request, untraced' "$plain" us
	traced_cpu=$(cpu_seconds xrayctl record -- ./fork_server "$REQUESTS" 10)
	sample 'the same, traced' "$(<stdout)" us "$plain" untraced
	sample 'its CPU time, with the collector'"'"'s' "$traced_cpu * 1e6 / $REQUESTS" us \
		"$plain_cpu * 1e6 / $REQUESTS" untraced
	sample "files for $REQUESTS requests" "$(trace_files | wc -l)" files
	expect_calls handle "$REQUESTS" step $((10 * REQUESTS))
	discard_traces

	start_xrayd
	traced ./many_threads "$THREADS" 200
	wait_for no_segments
	expect_emitted $((THREADS * 400))
	sample "events lost by $THREADS threads" "$(info .lost_events)" events
	discard_traces

	library_rows linked ./linked- 6
	library_rows opened './opener ' $((3 * (LIBRARIES + LIBRARIES / 10)))
	collected
done
