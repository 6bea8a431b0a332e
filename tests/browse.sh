# shellcheck shell=bash
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# Drives `xrayctl browse` in a pseudo-terminal of tmux, and compares its screens with the JSON of the
# commands. Source it after the harness. The latest screen is in screen.log.

terminal() {
	tmux -S tmux.socket -f /dev/null -u "$@"
}

# start_terminal COLUMNS LINES COMMAND: the shell command runs once. Its status goes to the file
# status, and the terminal's modes before and after it to modes.before and modes.after.
start_terminal() {
	need tmux
	rm -f status modes.after tmux.socket
	SHELL=$BASH tmux -S tmux.socket -f /dev/null -u -D &
	terminal_pid=$!
	wait_for test -S tmux.socket
	terminal new-session -d -x "$1" -y "$2" "stty -g >modes.before; echo the shell; $3
		echo \$? >status; stty -g >modes.after; echo has ended; read -r"
}

stop_terminal() {
	terminal kill-server
	wait "$terminal_pid"
}

# start_browser COLUMNS LINES [ARGUMENT...]
start_browser() {
	local arguments=("${@:3}")

	start_terminal "$1" "$2" "xrayctl browse ${arguments[*]@Q} 2>browse.log"
	see '^ Functions by total'
}

# expect_restored STATUS: the command ends with that status, and leaves the terminal as it was.
expect_restored() {
	see 'has ended$'
	expect_eq "$(<status)" "$1"
	expect_eq "$(<modes.after)" "$(<modes.before)"
	expect_eq "$(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" '0 1 0'
	# The terminal echoes an Escape or a Q that is typed before browse has started.
	expect_match screen.log '^(\^\[|Q)?the shell$'
	stop_terminal
}

quit_browser() {
	press Q
	expect_restored 0
}

# press KEY...: each is text, or a key's name in tmux, such as Enter or C-c.
press() {
	terminal send-keys -- "$@"
}

screen_has() {
	terminal capture-pane -p >screen.log && grep -Eq -- "$1" screen.log
}

# see REGEX...: waits until a line of the screen matches each.
see() {
	local regex

	for regex; do
		wait_for screen_has "$regex"
	done
}

# Takes the cursor, the marks of a tree and the padding out of lines.
plain_rows() {
	sed -E 's/^>//; s/.*/ & /; :again; s/ [-+*] / /; t again; s/ +/ /g'
}

# Writes tab-separated fields as the screen has them: ns:N is a time, n:N a count, of:N/N a share.
# It leaves out a name:TEXT that the screen would shorten or escape.
format_rows() {
	LC_ALL=C awk -F '\t' '
		function time(ns,   unit, units) {
			split("ns us ms s", units, " ")
			for (unit = 1; ns >= 999.5 && unit < 4; unit++)
				ns /= 1000
			return sprintf("%." (unit == 1 ? 0 : (ns < 99.95) + (ns < 9.995)) "f %s", ns, units[unit])
		}
		function count(n) {
			return length(n) > 3 ? count(substr(n, 1, length(n) - 3)) "," substr(n, length(n) - 2) : n
		}
		{
			for (i = 1; i <= NF; i++) {
				value = substr($i, index($i, ":") + 1)
				if ($i ~ /^ns:/) $i = time(value + 0)
				else if ($i ~ /^n:/) $i = count(value)
				else if ($i ~ /^of:/ && split(value, part, "/")) $i = sprintf("%.1f%%", 100 * part[1] / part[2])
				else if ($i ~ /^name:/) $i = length(value) > 80 || value ~ /[^ -~]|\\/ ? "" : value
			}
			print
		}' | plain_rows
}

# The screen has a line that starts with each line of expected.log, in that order.
screen_has_rows() {
	screen_has . && plain_rows <screen.log | awk '
		NR == FNR { expected[++rows] = $0; next }
		found < rows && index($0, expected[found + 1]) == 1 { found++ }
		END { exit found < rows }' expected.log -
}

# see_rows: the first 40 rows on stdin, as format_rows takes them, are on the screen.
see_rows() {
	format_rows | sed -n 1,40p >expected.log
	[[ -s expected.log ]] || fail "no rows to look for"
	wait_for screen_has_rows
}

# table_is_the_report [FLAG...]
table_is_the_report() {
	xrayctl report --json "$@" "$OUT" | query '.traced_ns as $whole | .functions[] |
		["n:\(.calls)", "ns:\(.total_ns)", "ns:\(.self_ns)", "of:\(.self_ns)/\($whole)",
			(.cpu_ns, .blocked_ns, .preempted_ns | values | "ns:\(.)"),
			(select(.timed_calls > 0) | .p50_ns, .p99_ns, .max_ns | "ns:\(.)"), "name:\(.label)"] |
		@tsv' | see_rows
}

# neighbours_are_those_of_the_tree LABEL: adds up the merged tree's lines by caller and callee. Of
# rows with equal times, whose order is open, it looks for one.
neighbours_are_those_of_the_tree() {
	local side

	for side in callee caller; do
		jq -r --arg name "$1" --arg side $side --slurpfile report report.json '
			first($report[0].functions[] | select(.label == $name).total_ns) as $whole |
			[foreach .tree[] as $line ([]; .[:$line.depth] +
					[$line + { callee: $line.label, caller: (.[:$line.depth][-1].label // "(none)") }];
				.[-1] as $edge | select($edge[$side] == $name) | $edge +
					if any(.[:-1][]; .callee == $edge.callee and .caller == $edge.caller)
					then { total_ns: 0 } else {} end)] |
			group_by([.caller, .callee]) |
			map({ other: .[0][if $side == "callee" then "caller" else "callee" end],
				ns: map(.total_ns) | add, calls: map(.calls) | add }) |
			unique_by(-.ns)[] |
			["of:\(.ns)/\($whole)", "ns:\(.ns)", "n:\(.calls)", "name:\(.other)"] | @tsv' tree.json | see_rows
	done
}

slow_calls_are_those_of_slowest() {
	query '.slowest | to_entries[] | [.key + 1, (.value |
		"\(.start_ns / 1e9 | floor).\("00000000\(.start_ns)"[-9:])s", .tid,
		if .state then "at least" else empty end, "ns:\(.duration_ns)")] | @tsv' <slowest.json |
		format_rows | sed 's/ $//' >expected.log
	wait_for screen_has_rows
	press Enter
	see '^ Slow call #1 of '
	# The sentences, which stand indented between the heading and the tree. No terminal can show U+FFFF.
	sed -n 's/\xef\xbf\xbf/?/; /^#1 /,/^$/s/^    //p' slowest.txt | cut -c 1-200 | plain_rows | sed 's/ $//' >expected.log
	wait_for screen_has_rows
	query '.slowest[0].tree[] | ["ns:\(.total_ns)", (.typical_ns | select(. > 0) | "ns:\(.)"),
		"ns:\(.self_ns)", "n:\(.calls)", "name:\(.label // "")"] | @tsv' <slowest.json | see_rows
}

# walk FUNCTION: goes from the table to the threads by keyboard, on a screen wide enough for every
# figure, and compares each view with the commands. The function needs a callee.
walk() {
	local label

	xrayctl report --json "$OUT" >report.json
	xrayctl tree --merge --json "$OUT" >tree.json
	xrayctl slowest --json -n 10 "$1" "$OUT" >slowest.json
	xrayctl slowest -n 1 "$1" "$OUT" >slowest.txt
	label=$(query '.slowest[0].tree[0].label' <slowest.json)
	start_browser 240 80 "$OUT"
	table_is_the_report
	press t E g
	query '([.tree[] | select(.depth == 0).total_ns] | add) as $whole | .tree[] |
		["of:\(.total_ns)/\($whole)", "ns:\(.total_ns)", "ns:\(.self_ns)", "n:\(.calls)",
			"name:\(.label)"] | @tsv' <tree.json | see_rows
	# As a glob, it matches the whole name only.
	press q "/[${1:0:1}]${1:1}" Enter Enter
	see '^ Callers and callees of '
	neighbours_are_those_of_the_tree "$label"
	press Enter
	slow_calls_are_those_of_slowest
	press o
	see "^ All threads for $(query '"ns:\(.slowest[0].duration_ns)"' <slowest.json | format_rows | xargs) from" \
		"thread $(query '.slowest[0].tid' <slowest.json) .*\(this call\)"
}
