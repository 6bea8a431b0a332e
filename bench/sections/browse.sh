#!/usr/bin/env bash
# How soon `xrayctl browse` opens a large trace, beside `xrayctl report`, and how soon it answers a key.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/browse.sh
. "$SOURCE_DIR/tests/browse.sh"

section 'Browsing 30 million events of 10,000 functions: elapsed time, as seen through tmux'

# Each function calls two others, so that 10,000 of them make a tree 14 levels deep.
if [[ ! -x $CACHE/binary-tree ]]; then
	awk 'BEGIN {
		for (i = 10000; i > 0; i--)
			printf "void step_%d(void) { %s %s }\n", i, (2 * i <= 10000 ? "step_" 2 * i "();" : ""),
				(2 * i < 10000 ? "step_" 2 * i + 1 "();" : "")
		print "int main(void) { for (int i = 0; i < 1500; i++) step_1(); }"
	}' >tree.c
	"$CLANG" -g -O0 -fxray-instrument -fxray-instruction-threshold=1 tree.c -o "$CACHE/binary-tree"
fi
xrayctl record --when-full wait -- binary-tree 2>record.log
expect_eq "$(report '"\(.events) \(.functions | length)"')" '30000002 10001'

# milliseconds_until REGEX [KEY...]: presses the keys, and looks at the screen until a line matches.
# Each look starts a tmux client, so the result is too long by some milliseconds.
milliseconds_until() {
	local started=$EPOCHREALTIME deadline=$((SECONDS + 60)) ended

	(($# == 1)) || press "${@:2}"
	until screen_has "$1"; do
		((SECONDS < deadline)) || fail "the screen never matched '$1'"
	done
	ended=$EPOCHREALTIME
	calc "($ended - $started) * 1000"
}

# key LABEL REGEX KEY...
key() {
	sample "$1" "$(milliseconds_until "${@:2}")" ms
}

# key_with_progress LABEL REGEX KEY: for a view that reads the trace again.
key_with_progress() {
	local answer

	answer=$(milliseconds_until "$2|Esc interrupts" "$3")
	sample "$1: first answer" "$answer" ms
	sample "$1: whole view" "$answer + $(milliseconds_until "$2")" ms
}

for _ in $(rounds); do
	reporting=$(seconds xrayctl report "$OUT")
	sample 'report' "$reporting" s

	# The browser ends at a key that was typed ahead, as soon as it has drawn its table.
	start_terminal 80 24 'read -r; date +%s.%N >began; xrayctl browse xray.data; date +%s.%N >ended'
	press Enter Q
	wait_for test -s modes.after
	sample 'browse, until its table is drawn' "$(<ended) - $(<began)" s "$reporting" report
	expect_restored 0

	start_browser 80 24 "$OUT"
	key 'last row' '^ Functions.* 100%' G
	key 'sort by self' '^ Functions by self' '>'
	key 'sort by p50' '^ Functions by p50' '>'
	key 'filter, 7 keys' ': 1 of 10,001 match' '/*ep_2' Enter
	key_with_progress 'merged tree' '^ Merged call tree' t
	key 'unfold all, last row' '^ Merged.* 100%' E G
	key 'search the tree, 11 keys' '^>.* step_9999$' /step_9999 Enter
	press q
	key_with_progress 'callers' '^ Callers and callees' c
	key_with_progress 'slowest calls' '^ Slowest calls' s
	key 'one slow call' '^ Slow call #1' Enter
	key_with_progress 'all threads' '^ All threads' o
	quit_browser
done
