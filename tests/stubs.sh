# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # result and root are the variables of lib.sh's check
# `make check-stubbed` tests the tests. It runs each case with a stub in place of xrayctl: first one
# that fails, then one that prints nothing and succeeds. A case that calls a stub and still passes
# would not notice a broken xrayctl, so it is reported as failed. lib.sh sources this file.

# write_stub STATUS: makes $root/stub/xrayctl, which adds a line to $root/stub/calls when it runs.
write_stub() {
	mkdir "$root/stub"
	install -m 666 /dev/null "$root/stub/calls"
	printf '#!/bin/sh\necho "$*" >>%q\nexit %d\n' "$root/stub/calls" "$1" >"$root/stub/xrayctl"
	chmod 755 "$root/stub/xrayctl"
}

# Takes the place of run_case, and like it sets $result.
run_case_with_stubs() {
	local status

	for status in 1 0; do
		remove_case
		create_case
		write_stub $status
		run_case
		if ((result == 77)); then
			return
		elif [[ ! -s $root/stub/calls ]]; then
			echo "it does not use xrayctl" >>"$root/log"
			result=77
			return
		elif ((result == 0)); then
			echo "it passes with an xrayctl that only exits with status $status" >>"$root/log"
			result=1
			return
		fi
	done
	: >"$root/log"
	result=0
}
