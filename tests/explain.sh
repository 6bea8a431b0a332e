# shellcheck shell=bash
# What the tests of tree, slowest, last, frames, diff and export share. It sources the harness.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# shellcheck disable=SC2016 # these are names, to be taken as they are
ODD_NAMES=('say "hi", it'\''s' '</script><script>alert(1)</script>' 'a;b 12' '=cmd|calc!A1' $'two\nlines'
	$'bad\xff\xc0utf8' $'\e[31mred\e]0;title\a' $'&amp;\\ $(x) \xef\xbf\xbf\xe2\x80\xaename')
ODD_REMARK=$'<img src=x onerror=alert(2)> "q" \e[2J\n=1+1 \xfe'

build_service() {
	build service.c -I"$SOURCE_DIR/include"
}

record_service() {
	build_service
	traced ./service
}

# The same, with functions, annotations and a frame label that no format takes as they are.
record_odd_service() {
	local i

	build_service
	for i in "${!ODD_NAMES[@]}"; do
		objcopy --redefine-sym "odd_$((i + 1))=${ODD_NAMES[i]}" service
	done
	REMARK=$ODD_REMARK traced ./service
}

ORDER_VALUES=(--args 'serve(id, size, order->item, order->next->item)' --args fetch)

build_orders() {
	build orders.c -g -I"$SOURCE_DIR/include"
}

# record_orders [ARGUMENT]
record_orders() {
	build_orders
	xrayctl record "${ORDER_VALUES[@]}" -- ./orders "$@"
}

# write_trace FILE WORDS: makes a YAML trace with exact times. "f(" enters f, ")" leaves the
# innermost call, and a number lets that many nanoseconds pass. The names go to names.yaml, which
# the function xrayctl passes on.
write_trace() {
	touch names.yaml
	tr ' ' '\n' <<<"$2" | awk '
		function record(name, kind) {
			if (!(name in ids))
				printf "- { id: %d, address: 0x1, function: 0x1, kind: function-enter, always-instrument: true, function-name: %s }\n",
					ids[name] = ++count, name >>"names.yaml"
			printf "  - { type: 0, func-id: %d, cpu: 0, thread: 1, process: 1, kind: function-%s, tsc: %d }\n",
				ids[name], kind, now
		}
		BEGIN {
			while ((getline <"names.yaml") > 0)
				ids[$(NF - 1)] = ++count
			close("names.yaml")
			print "header: { version: 3, type: 0, constant-tsc: true, nonstop-tsc: true, cycle-frequency: 1000000000 }"
			print "records:"
		}
		/\($/ { record(stack[++depth] = substr($0, 1, length - 1), "enter") }
		/^\)/ { record(stack[depth--], "exit") }
		/^[0-9]/ { now += $0 }' >"$1"
}

xrayctl() {
	[[ $1 == record || ! -e names.yaml ]] || set -- "$@" -m names.yaml
	command xrayctl "$@"
}

# answer JQ_FILTER COMMAND...: from the --json of that xrayctl command.
answer() {
	xrayctl "${@:2}" --json | jq -rcn "input | ($1)"
}
