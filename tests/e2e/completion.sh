#!/usr/bin/env bash
# bash completion.
. "$(dirname "$0")/../lib.sh"

# offers WORD...: what Tab offers for the last word.
offers() {
	bash -c '. "$0"; COMP_WORDS=(xrayctl "$@") COMP_CWORD=$#
		_xrayctl xrayctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' \
		"$SOURCE_DIR/share/completion/xrayctl" "$@"
}

every_flag_of_every_command_is_offered() {
	local command commands

	read -ra commands < <(offers '')
	expect "${#commands[@]} > 20"
	for command in "${commands[@]}"; do
		[[ $command != -* ]] || continue
		expect_eq "$(offers "$command" --)" "$(xrayctl "$command" --help | cut -c 1-36 | grep -oE -- '^ +(-., )?--[a-z_-]+' |
			grep -oE -- '--.*' | paste -sd ' ')"
	done
}
check every_flag_of_every_command_is_offered

values_are_offered() {
	expect_eq "$(offers slo)" slowest
	expect_eq "$(offers export -f p)" 'perfetto pprof'
	expect_eq "$(offers report --sort = p)" 'p50 p99 preempted'
	expect_eq "$(offers diff --metric '')" 'self total cpu calls p50 p99'
	expect_eq "$(offers record --mode f)" flight
	expect_eq "$(offers export -o '')" ''
	expect_eq "$(offers record -- xrayc)" xrayctl
}
check values_are_offered

traced_processes_are_offered() {
	build_scripted_tracee
	start_xrayd
	start traced ./scripted_tracee
	wait_for prints "$pid" offers off ''
	finish
	collected
}
check traced_processes_are_offered

any_process_is_offered_for_attaching() {
	expect_match <(offers record -p "$$") "\\b$$\\b"
	expect_match <(offers on "$$") "\\b$$\\b"
	expect_eq "$(offers off "$$")" ''
	expect_eq "$(offers record '')" ''
}
check any_process_is_offered_for_attaching
