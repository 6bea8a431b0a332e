# shellcheck shell=bash
# How a release is described, so that later versions can be compared with it. tests/record-release
# saves the description in tests/data/releases/VERSION, and e2e/released.sh checks today's programs
# against it. This file sources the harness.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# list_flags COMMAND...: each spelling of each flag in its --help. One that takes a value ends in "=".
list_flags() {
	"$@" --help | grep -oP '^\s+\K-[^\s,]+(, -[^\s,]+)*' | sed 's/=.*/=/; s/, /\n/g' | sed "s/^/flag $* /"
}

# list_fields NAME: the path of each value in the JSON on standard input, without array indices.
list_fields() {
	query 'paths | map(if type == "number" then "[]" else ".\(.)" end) | add' | sed "s/^/field $1 /"
}

# Everything that users' scripts and programs can name, one item a line, in sorted order. The JSON
# fields of the commands that read traces are not here: the saved answers have them.
list_interface() {
	local command

	build_scripted_tracee
	XRAYD_OPTIONS='help=1 start=off' play pid
	wait_for no_segments
	grep -oP '^xrayd:\s+\K[a-z_]+(?==)' stderr | sed 's/^/option /' >items
	start_xrayd --metrics-file metrics.prom
	start traced ./scripted_tracee
	{
		nm -D --defined-only "$PRELOAD" | awk '{ print "symbol", $3 }'
		list_flags xrayd
		for command in $(xrayctl --help | grep -oP '^  \K[a-z][\w-]*'); do
			list_flags xrayctl "$command"
		done
		wait_for top_shows_a_function
		list_fields top <top.json
		xrayctl ps --json | list_fields ps
		finish
		collected
		awk '!/^#/ { sub(/[{ ].*/, ""); print "metric", $0 }' metrics.prom
	} >>items
	LC_ALL=C sort -u items
}

top_shows_a_function() {
	tell alpha 10000
	tell pause 50
	tell alpha 10000
	xrayctl top --json --interval 200ms "$pid" >top.json && grep -q alpha top.json
}

# print_answers TRACE: one line of JSON for each way of reading it, with the command and its output.
print_answers() {
	local question words

	for question in info report 'tree -n 40' 'tree --merge' 'last -n 4' 'frames --all' 'slowest * -n 1' "diff $1"; do
		read -ra words <<<"$question"
		xrayctl "${words[@]}" --json "$1" 2>refusal | jq -c --arg command "$question" '{$command, output: .}' ||
			grep -q frame refusal # only some traces have frames
	done
}

# checksum_events TRACE: of every event's kind, function, thread, time and payload.
checksum_events() {
	xrayctl convert -f yaml --symbolize "$1" | sha256sum | cut -d ' ' -f 1
}
