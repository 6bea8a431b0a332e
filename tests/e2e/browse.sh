#!/usr/bin/env bash
# xrayctl browse, in a pseudo-terminal.
. "$(dirname "$0")/../explain.sh"
# shellcheck source=tests/browse.sh
. "$SOURCE_DIR/tests/browse.sh"

every_figure_of_the_walk_is_that_of_the_commands() {
	record_service
	walk handle
	see 'thread [0-9]+ unlucky \(this call\): mostly in reload'
	quit_browser
}
check every_figure_of_the_walk_is_that_of_the_commands

a_recursive_function_counts_each_moment_once() {
	record_service
	walk descend
	press q q q
	see '800  descend  \[recursive\]' 'It is recursive'
	quit_browser
}
check a_recursive_function_counts_each_moment_once

# Such a trace is read on all cores, and a window of it is read without the rest. One thread has no
# event in the window's part of the file.
a_trace_of_many_megabytes_gives_the_same_figures() {
	cat >busy.c <<-'END'
		#include "program.h"
		#include <pthread.h>
		static pthread_barrier_t barrier;
		TRACED void *sleeper(void *none) { pthread_barrier_wait(&barrier); pthread_barrier_wait(&barrier); KEEP(); return none; }
		TRACED void nest(int depth) { if (depth) nest(depth - 1); KEEP(); }
		TRACED void step(int i) { nest(i % 5); if (i == 100000) usleep(300000); KEEP(); }
		TRACED int main(void) {
			pthread_t thread;
			pthread_barrier_init(&barrier, NULL, 2);
			pthread_create(&thread, NULL, sleeper, NULL);
			pthread_barrier_wait(&barrier);
			for (int i = 0; i < 200000; i++) step(i);
			pthread_barrier_wait(&barrier);
			return pthread_join(thread, NULL);
		}
	END
	cp "$SOURCE_DIR/tests/programs/program.h" .
	build busy.c
	xrayctl record --when-full wait -- ./busy
	expect_calls nest 600000
	walk step
	see 'thread [0-9]+ busy: mostly in sleeper$'
	press q q q /nest Enter Enter
	see '^ Callers and callees of nest'
	neighbours_are_those_of_the_tree nest
	quit_browser
}
check a_trace_of_many_megabytes_gives_the_same_figures

long_names_leave_the_figures_in_sight() {
	build long_names.cpp -std=c++17
	traced ./long_names
	walk restock
	quit_browser
	start_browser 80 24 "$OUT"
	press /inventory::index Enter
	see '^> +100( +[0-9.]+ [mun]?s){4}  .*::insert\(\.\.\.\)$'
	press '='
	see '^ The whole row'
	expect_eq "$(sed -n '2,/^$/p' screen.log | tr -d ' \n')" \
		"$(report '.functions[].label | select(contains("inventory::Index") and contains(">::insert("))' | tr -d ' ')"
	quit_browser
}
check long_names_leave_the_figures_in_sight

odd_names_stay_text() {
	local title

	record_odd_service
	walk main
	title=$(terminal display -p '#{pane_title}')
	press q
	see 'annotation: "<img src=x onerror=alert\(2\)> "q" \\x1b\[2J\\n=1\+1 \\xfe"'
	press q q
	see '</script><script>alert\(1\)</script>$' 'two\\nlines$' 'bad\\xff\\xc0utf8$' \
		'\\x1b\[31mred\\x1b\]0;title\\x07$' '\\u202ename$'
	press /31mred Enter s Enter
	see '^ Slow call #1 of \\x1b\[31mred'
	expect_eq "$(terminal display -p '#{pane_title}')" "$title"
	[[ $title != title ]]
	quit_browser
}
check odd_names_stay_text

the_holder_of_a_lock_is_found_at_80_by_24() {
	build contention.cpp -std=c++17
	xrayctl record --waits -- ./contention mutex
	start_browser 80 24 "$OUT"
	press /request Enter s
	see '^> 1 ' 'cause: waited .* for store::cache'
	press Enter
	see '\* pthread_mutex_lock$'
	press o
	see '\(this call\): mostly in pthread_mutex_lock$' '\(held the lock\): mostly in nanosleep$' \
		' #{8,}.* refill\(\)$'
	press + /pthread_mutex_unlock Enter Enter
	see '^>? +0 ns .* #{16} +pthread_mutex_unlock'
	press Left Left Left Left q
	expect_restored 0
}
check the_holder_of_a_lock_is_found_at_80_by_24

a_slow_call_shows_its_values() {
	build service.c -g -I"$SOURCE_DIR/include"
	xrayctl record --args handle --args reload -- ./service
	start_browser 80 24 "$OUT"
	press /handle Enter s
	see '^> 1 ' '^ +values: request=150, missed=1$' '^ +cause: reload took'
	press G '/missed=1' Enter Enter
	see '^ Slow call #1 of handle' '^values: request=150, missed=1$' 'reload took .*: request=150$' \
		'^source: reload is at '
	quit_browser
}
check a_slow_call_shows_its_values

the_table_is_sorted_and_filtered() {
	local column

	record_service
	start_browser 120 40 "$OUT"
	for column in self p50 p99 max name calls; do
		press '>'
		see "^ Functions by $column"
		table_is_the_report --sort $column
	done
	press '<' r
	see '^ Functions by name, reversed' '^>.* serve$'
	press '/ODD_[1-3]'
	see ": 3 of 15 match 'ODD_\[1-3\]'"
	press x Enter
	see '^No function matches'
	press s
	see '^Move to a function first'
	press Escape
	see '^>.* serve$'
	quit_browser
}
check the_table_is_sorted_and_filtered

the_tree_is_folded_and_searched() {
	record_service
	start_browser 80 24 "$OUT"
	press t C
	see '\+ serve$'
	expect_no_match screen.log ' handle$'
	press /reload Enter
	see '^>.* 1 +reload$' ' - look_up$'
	press -
	see '^>.* \+ look_up$'
	press Right j
	see '^>.* reload$'
	press /descend Enter n n
	see '^>.* 400 {10,}descend$'
	press /absent Enter
	see "^Nothing here matches 'absent'"
	press '?'
	see '^ Keys' 'Unfold or fold every row'
	terminal resize-window -x 80 -y 10
	press /moving Enter
	see '^Moving$'
	quit_browser
}
check the_tree_is_folded_and_searched

a_deep_tree_keeps_its_names_in_sight() {
	build deep_recursion.c
	traced ./deep_recursion
	start_browser 80 24 "$OUT"
	press /bottom Enter t
	see '^>.* bottom$' ' - descend$'
	press g
	see '^>100.0% .* - main$'
	press s o
	see '^ All threads'
	press G
	see '^Calls left out, being over 100 levels deep: 19,902\.$'
	quit_browser
}
check a_deep_tree_keeps_its_names_in_sight

filters_and_notes_are_stated() {
	record_service
	start_browser 120 40 --under handle --skip parse "$OUT"
	see 'filtered \(i\)'
	table_is_the_report --under handle --skip parse
	press i
	see '^Only this part of the trace is shown: --under handle --skip parse$'
	quit_browser
	start_terminal 80 24 'xrayctl browse --under handel xray.data'
	see "no function in the trace matches 'handel'"
	expect_restored 1
	expect_status 137 xrayctl record -o crashed -- ./service crash
	start_browser 80 24 crashed
	see ' notes? \(i\)' ' fail  \[1 unfinished\]$'
	press i
	see '2 calls'
	quit_browser
}
check filters_and_notes_are_stated

the_editor_gets_the_source_line() {
	local line

	cp "$SOURCE_DIR"/tests/programs/{service.c,program.h} .
	mv service.c "it's \$(a).c"
	"$CLANG" -g -O2 -D_GNU_SOURCE -fxray-instrument -I"$SOURCE_DIR/include" -o service "it's \$(a).c"
	traced ./service
	line=$(fact reload line)
	expect_match <(sed -n "$((line - 1)),${line}p" "it's \$(a).c") 'void reload'
	printf '#!/bin/sh\nstty -g >modes.editor; printf "[%%s]" "$@"; read -r _\n' >editor
	chmod +x editor
	VISUAL='' EDITOR='./editor -x' start_browser 200 24 "$OUT"
	press /reload Enter
	see "^it's \\$\\(a\\)\\.c:$line  reload"
	press v
	see "^\\[-x\\]\\[\\+$line\\]\\[/.*/it's \\$\\(a\\)\\.c\\]"
	expect_eq "$(<modes.editor)" "$(<modes.before)"
	press Enter
	see '^ Functions by total'
	rm editor
	press v
	see "^the editor './editor -x' was not found"
	rm "it's \$(a).c"
	press v
	see '^no such file here: '
	quit_browser
}
check the_editor_gets_the_source_line

it_follows_a_resize() {
	record_service
	start_browser 80 24 "$OUT"
	see '^ calls +total +self +p99 +max  function$'
	terminal resize-window -x 120 -y 10
	see '^ calls +total +self +self% +p50 +p99 +max  function$'
	press G
	see '^>' '^Enter callers'
	expect_eq "$(wc -l <screen.log)" 10
	press /handle Enter s Enter
	see '^ Slow call'
	terminal resize-window -x 3 -y 2
	press j k G g o + = i '?' q q q q
	terminal resize-window -x 40 -y 30
	see '^ Slow call' '^cause: reload took'
	quit_browser
}
check it_follows_a_resize

# The foreground colours on the screen of a slow call, whose cause is red where that is allowed.
count_colours() {
	start_terminal 80 24 "$* xrayctl browse xray.data"
	see '^ Functions by total'
	press /handle Enter s Enter
	see '^>.* \* handle$' ' \* reload$'
	terminal capture-pane -pe | awk '/\033\[([0-9]+;)*3[0-8]m/ { count++ } END { print count + 0 }' >colours
	quit_browser
}

it_works_without_colour() {
	record_service
	count_colours NO_COLOR= TERM=xterm
	expect "$(<colours) > 0"
	count_colours NO_COLOR=1 TERM=xterm
	expect_eq "$(<colours)" 0
	count_colours LC_ALL=C TERM=xterm-mono
	expect_eq "$(<colours)" 0
}
check it_works_without_colour

a_signal_restores_the_terminal() {
	record_service
	start_terminal 80 24 "ulimit -c 0; sh -c 'echo \$\$ >pid; exec env --default-signal xrayctl browse xray.data'"
	see '^ Functions by total'
	kill -"$1" "$(<pid)"
	expect_restored $((128 + $(kill -l "$1")))
}
check a_signal_restores_the_terminal TERM
check a_signal_restores_the_terminal INT
check a_signal_restores_the_terminal ABRT

# it_can_be_suspended COMMAND
it_can_be_suspended() {
	record_service
	start_terminal 80 24 "set -m; $1; stty -g >modes.stopped; echo stopped; read -r; fg"
	see '^ Functions by total'
	press C-z
	see '^stopped$'
	expect_eq "$(<modes.stopped)" "$(<modes.before)"
	press Enter
	see '^ Functions by total'
	press t
	see '^ Merged call tree'
	press C-c
	expect_restored 0
}
check it_can_be_suspended 'xrayctl browse xray.data'
check it_can_be_suspended 'sh -c "xrayctl browse xray.data; exit"'

# it_can_be_killed_while_suspended key|signal
it_can_be_killed_while_suspended() {
	record_service
	# bash's wait returns at once while it still takes the job for stopped, so watch the process.
	# bash reports how the job ended after its next command.
	start_terminal 80 24 "set -m; sh -c 'echo \$\$ >pid; exec xrayctl browse xray.data'; kill %1
		while [ -e /proc/\$(cat pid) ]; do sleep 0.05; done; sleep 0"
	see '^ Functions by total'
	if [[ $1 == key ]]; then
		press C-z
	else
		kill -TSTP "$(<pid)"
	fi
	expect_restored 0
	expect_match screen.log '^\[1\]\+ +Terminated'
}
check it_can_be_killed_while_suspended key
check it_can_be_killed_while_suspended signal

# The trace is large only when unpacked, and takes far longer to read than the first 40 ms, after
# which the progress is drawn.
write_long_trace() {
	need zstd
	write_trace short.yaml 'outer( 5 inner( 5 ) )'
	{
		head -n 2 short.yaml
		awk 'NR > 2 { calls = calls $0 "\n" } END { for (i = 0; i < 25000; i++) printf "%s", calls }' short.yaml
	} | zstd -q -1 >long.yaml.zst
}

# Esc is typed ahead, and the terminal's output is kept, so that nothing hangs on this test's speed.
loading_shows_progress_and_can_be_interrupted() {
	write_long_trace
	start_terminal 80 24 'read -r; xrayctl browse -m names.yaml long.yaml.zst'
	press Enter Escape
	see 'xrayctl: interrupted$'
	expect_restored 1
	start_terminal 80 24 'read -r; xrayctl browse -m names.yaml long.yaml.zst'
	terminal pipe-pane "cat >${PWD@Q}/output"
	press Enter
	see '^ Functions by total'
	wait_for grep -aq 'Reading the trace.*%.*Esc interrupts' output
	press t Escape
	see '^Interrupted$' '^ Functions by total'
	press t
	see '^ Merged call tree' ' 25,000 +inner$'
	quit_browser
}
check loading_shows_progress_and_can_be_interrupted

the_trace_can_come_through_a_pipe() {
	record_service
	start_terminal 80 24 'cat xray.data/*.xray | xrayctl browse -'
	see '^ Functions by total'
	press /handle Enter s
	see '^400 calls, median'
	quit_browser
}
check the_trace_can_come_through_a_pipe

it_needs_a_terminal_and_a_trace() {
	record_service
	expect_status 1 xrayctl browse "$OUT"
	expect_match stderr 'the output is not a terminal'
	start_terminal 200 24 'TERM=dumb xrayctl browse xray.data'
	see "the terminal type 'dumb' is unknown, or cannot move the cursor"
	expect_restored 1
	start_terminal 200 24 'xrayctl browse absent'
	see '^xrayctl: .*absent.*No such file'
	expect_restored 1
}
check it_needs_a_terminal_and_a_trace
