#!/usr/bin/env bash
# The source file and line of each function: in the trace, and in each command that shows them.
. "$(dirname "$0")/../explain.sh"

# At -O2, leaf() begins with code that was inlined from the header.
write_sources() {
	mkdir -p src
	cat >src/util.h <<-'EOF'
		extern volatile int sink;
		static inline __attribute__((always_inline)) void bump(void) { sink++; }
		static __attribute__((noinline)) void in_header(void) { sink += 2; }
	EOF
	cat >src/app.c <<-'EOF'
		#include "util.h"
		#include <unistd.h>
		volatile int sink;
		__attribute__((noinline)) void leaf(void)
		{
			bump();
		}
		static __attribute__((noinline)) void hidden(int slow) { if (slow) usleep(300000); sink++; }
		__attribute__((noinline)) void request(int i) { leaf(); hidden(i == 5); in_header(); sink++; }
		int main(void) { for (int i = 0; i < 10; i++) request(i); return 0; }
	EOF
}

# build_app [FLAG...]. The result holds this folder's path, so it cannot come from `compile`.
build_app() {
	need "$CLANG"
	write_sources
	"$CLANG" -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -o app src/app.c "$@"
}

places() {
	report '[.functions[] | "\(.name) \(.source.path):\(.source.line)"] | sort | join(", ")' |
		sed "s|$PWD/||g"
}

PLACES='hidden src/app.c:8, in_header src/util.h:3, leaf src/app.c:5, main src/app.c:10, request src/app.c:9'

lines_outlive_the_binary() {
	build_app "$@"
	xrayctl record -- ./app
	rm -r app src
	expect_eq "$(places)" "$PLACES"
	expect_eq "$(fact leaf source.path)" "$PWD/src/app.c"
}
check lines_outlive_the_binary -O0
check lines_outlive_the_binary -gdwarf-4 -no-pie
check lines_outlive_the_binary -gz -gline-tables-only
check lines_outlive_the_binary -gsplit-dwarf -ffunction-sections -Wl,--gc-sections

gcc_gives_the_same_lines() {
	need gcc
	write_sources
	gcc -O2 -g -finstrument-functions -finstrument-functions-exclude-function-list=bump -o app src/app.c
	xrayctl record -- ./app
	rm app
	expect_eq "$(places)" "$PLACES"
}
check gcc_gives_the_same_lines

addr2line_agrees() {
	need addr2line
	"$CLANG" -O0 -g -pthread -D_GNU_SOURCE -fxray-instrument -fxray-instruction-threshold=1 \
		-I"$SOURCE_DIR/include" -gdwarf-4 -o service "$SOURCE_DIR/tests/programs/service.c"
	xrayctl record -- ./service
	mv service moved
	report '.functions[] | "\(.symbol) \(.source.path):\(.source.line)"' | LC_ALL=C sort >ours
	expect "$(wc -l <ours) > 5"
	nm --defined-only moved | awk '{ print $3, $1 }' | LC_ALL=C sort | LC_ALL=C join - ours | while read -r name address _; do
		echo "$name $(addr2line -e moved "$address")"
	done | diff ours -
}
check addr2line_agrees

a_separate_debug_file_is_read_while_recording() {
	build_app
	objcopy --only-keep-debug app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug app
	xrayctl record -- ./app
	rm app app.debug
	expect_eq "$(places)" "$PLACES"
}
check a_separate_debug_file_is_read_while_recording

a_debug_file_gives_lines_afterwards() {
	build_app
	cp app unstripped
	strip --strip-debug app
	xrayctl record -- ./app
	expect_eq "$(report '[.functions[] | .source, .line] | unique | tojson')" '[null]'
	expect_match <(xrayctl report --source) ' -  +leaf$'
	expect_status 0 xrayctl report --source --debug-file unstripped "$OUT"
	expect_match stdout ' src/app.c:5 +leaf$'
	expect_empty stderr
}
check a_debug_file_gives_lines_afterwards

a_damaged_line_table_costs_no_event() {
	build_app
	head -c 300 /dev/zero | tr '\0' '\377' >junk
	objcopy --update-section .debug_line=junk app
	xrayctl record -- ./app
	expect_calls leaf 10
	expect_eq "$(fact leaf source)" null
}
check a_damaged_line_table_costs_no_event

# "file" of a static function is the file that was compiled, with or without debug information.
json_keeps_the_meaning_of_file() {
	build_app
	xrayctl record -- ./app
	expect_eq "$(report '[.functions[] | "\(.name) \(.file) \(.line) \(.unit) \(.module)"] | sort | .[:3] | join(", ")')" \
		'hidden app.c 8 app.c app, in_header app.c null app.c app, leaf app.c 5 null app'
}
check json_keeps_the_meaning_of_file

# One of the two is static, so only it has a file in a report that has no "unit".
baselines_with_and_without_lines_match_namesakes() {
	local baseline

	echo 'extern volatile int sink; static __attribute__((noinline)) void leaf(void) { sink++; }
		__attribute__((constructor)) void early(void) { leaf(); sink++; }' >other.c
	build_app other.c
	xrayctl record -- ./app
	xrayctl report --json >new.json
	expect_eq "$(query '[.functions[] | select(.name == "leaf") | "\(.file) \(.line) \(.source.line)"] | sort | join(", ")' <new.json)" \
		'null null 5, other.c 1 1'
	jq '.functions[] |= (.file = .unit | del(.unit, .line, .source))' new.json >old.json
	for baseline in old.json new.json; do
		xrayctl diff --json "$baseline" "$OUT" | jq -S .functions >"$baseline.diff"
	done
	xrayctl diff --json "$OUT" "$OUT" | query '[.functions[] | "\(.name) \(.place)"] | sort[]' >expected
	expect_match expected '^leaf other.c$'
	diff expected <(query '[.[] | "\(.name) \(.place)"] | sort[]' <old.json.diff)
	diff old.json.diff new.json.diff
}
check baselines_with_and_without_lines_match_namesakes

each_table_shows_lines_on_request() {
	local command

	build_app
	xrayctl record -- ./app
	rm app
	for command in report tree 'tree --merge' last 'slowest request' 'calls hidden'; do
		# shellcheck disable=SC2086 # these are words
		expect_match <(xrayctl $command --source) '[0-9s] +src/app.c:8 '
	done
	expect_no_match <(xrayctl report; xrayctl tree) 'app\.c'
	expect_match <(cd / && xrayctl report --source "$OUT") " $PWD/src/app.c:8 "
	xrayctl slowest request -n 1 >shown
	expect_match shown '^request: 10 calls.*, at src/app.c:9$'
	expect_match shown 'source: hidden is at src/app.c:8$'
	expect_eq "$(answer '[.functions[0].line, .slowest[0].line, .slowest[0].tree[1].line]' slowest request)" '[9,9,8]'
}
check each_table_shows_lines_on_request

# The notes come some chunks after the first calls, or else at the very end.
a_timeline_has_the_lines_of_its_first_calls() {
	build threads.c -g
	xrayctl record -- ./threads
	rm threads
	expect_match <(xrayctl export -f perfetto | strings) 'programs/threads\.c'
	expect_match <(xrayctl export -f perfetto --to "$(info '.processes[0].first_ns + 100000')ns" | strings) 'programs/threads\.c'
}
check a_timeline_has_the_lines_of_its_first_calls

part_has_line() {
	[[ $(TRACE=$1 fact alpha source.path) == */scripted_tracee.c ]]
}

# On a busy machine, a snapshot may not wait long enough.
next_snapshot_has_line() {
	ask alpha 10
	xrayctl flush "$pid" && part_has_line "$(trace_files | tail -n 1)"
}

a_snapshot_of_a_deleted_program_has_lines() {
	build_scripted_tracee -g
	XRAYD_OPTIONS=mode=flight start traced ./scripted_tracee
	ask alpha 10
	xrayctl flush "$pid"
	rm scripted_tracee
	wait_for next_snapshot_has_line
	tell beta 10
	finish
	collected
	expect_match <(TRACE=$(trace_files | tail -n 1) fact beta source.path) 'scripted_tracee.c$'
}
check a_snapshot_of_a_deleted_program_has_lines

# The program is idle, so no event causes the write.
lines_reach_an_open_part_and_each_later_one() {
	build_scripted_tracee -g
	start_xrayd --rotate-size 64K
	XRAYD_OPTIONS=when_full=wait start traced ./scripted_tracee
	ask alpha 10
	wait_for prints 10 calls alpha
	rm scripted_tracee
	wait_for part_has_line "$OUT"
	tell alpha 20000
	finish
	collected
	expect "$(trace_files | wc -l) > 3"
	part_has_line "$(trace_files | sed -n 3p)"
}
check lines_reach_an_open_part_and_each_later_one

a_forked_child_and_a_library_have_lines() {
	build_scripted_tracee -g
	build_plugin one -g
	build fork_child.c -g
	xrayctl record -o forked -- ./fork_child
	play 'load 3 one'
	collected
	rm fork_child scripted_tracee libone.so
	expect_eq "$(report '.functions[] | select(.name == "one") | "\(.file) \(.module)"')" 'plugin.c libone.so'
	expect "$(find forked -type f | wc -l) > 1"
	for part in forked/*; do
		expect_eq "$(TRACE=$part report '[.functions[].source != null] | all')" true
	done
}
check a_forked_child_and_a_library_have_lines

# write_many_files COUNT: f1() and so on, each in a compilation unit of its own, so that looking up
# one does not find the others. all.h has an array of them.
write_many_files() {
	local i names=

	for ((i = 1; i <= $1; i++)); do
		echo "volatile int sink$i; void f$i(void) { sink$i++; }" >"f$i.c"
		names+="f$i, "
	done
	echo "void $(sed 's/,/(void),/g; s/, $//' <<<"$names"); void (*volatile all[])(void) = { $names };" >all.h
}

build_many_files() {
	need "$CLANG"
	"$CLANG" -O1 -g -fxray-instrument -fxray-instruction-threshold=1 -o app main.c f[0-9]*.c
}

lacking_lines() {
	report '[.functions[] | select(.source == null).name] | join(" ")'
}

# Each function is called in few parts, and then never again.
each_rotated_part_has_its_own_lines() {
	local part

	write_many_files 4
	echo '#include "all.h"
		int main(void) { for (int i = 0; i < 40000; i++) all[i / 10000](); return 0; }' >main.c
	build_many_files
	xrayctl record --rotate-size 64K -- ./app
	rm app
	expect "$(trace_files | wc -l) > 4"
	for part in $(trace_files); do
		expect_eq "$(TRACE=$part lacking_lines)" ''
	done
}
check each_rotated_part_has_its_own_lines

# The first child has a worker of its own, and the last ones share a file. The table of the large
# function takes over 64 KiB.
functions_that_only_one_child_calls_have_lines() {
	write_many_files 4
	printf '%s\n' '#include "all.h"
		#include <stdlib.h>
		#include <sys/wait.h>
		#include <unistd.h>
		int main(void) {
			for (int i = 0; i < 50; i++) {
				if (fork() == 0) { all[i == 0 ? 0 : i < 48 ? 1 : i - 46](); exit(0); }
				wait(NULL);
			}
			return 0;
		}
		void large(void) { __asm__(".rept 40000\n.loc 1 1\nnop\n.loc 1 2\nnop\n.endr"); }' >main.c
	build_many_files
	xrayctl record -- ./app
	rm app
	expect_match <(trace_files) '-children\.'
	expect_calls f1 1 f2 47 f3 1 f4 1
	expect_eq "$(lacking_lines)" ''
}
check functions_that_only_one_child_calls_have_lines
