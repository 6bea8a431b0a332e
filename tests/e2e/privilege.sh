#!/usr/bin/env bash
# A root xrayd serves other users with no more than their own rights.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../users.sh"

traces_and_segments_are_for_their_owner_only() {
	build_scripted_tracee
	umask 0
	start traced ./scripted_tracee
	ask alpha 1
	expect_eq "$(stat -c %a "$XRAYD_DIR"/*.seg)" 600
	finish
	collected
	expect_eq "$(stat -c %a "$(trace_files)")" 600
}
check traces_and_segments_are_for_their_owner_only

a_worker_becomes_the_owner_of_its_segment() {
	local file

	open_to_all
	start_xrayd
	XRAYD_OPTIONS=start=off start "${as_alice[@]}" traced ./scripted_tracee
	ask pid
	"${as_alice[@]}" xrayctl on "$pid"
	ask alpha 10
	expect_status 1 "${as_bob[@]}" xrayctl off "$pid"
	expect_match stderr 'user|[Pp]ermission|sudo'
	ask alpha 10
	cp "/proc/$(children "$xrayd_pid")/status" worker
	expect_match worker "^Uid:(\s+$alice){4}$"
	expect_match worker "^Gid:(\s+$alice){4}$"
	expect_match worker '^Groups:\s*$'
	expect_match worker '^CapPrm:\s+0+$'
	finish
	collected
	expect_calls alpha 20
	file=$(trace_files)
	expect_eq "$(stat -c '%u %a' "$file")" "$alice 600"
	[[ ${file%/*} != "$OUT" ]]
	"${as_alice[@]}" xrayctl info "$file" >/dev/null
	expect_status 1 "${as_bob[@]}" xrayctl info "$file"
}
check a_worker_becomes_the_owner_of_its_segment

a_link_in_place_of_the_users_directory_is_not_followed() {
	local directory

	open_to_all
	start_xrayd
	echo alpha 1 | "${as_alice[@]}" traced ./scripted_tracee
	wait_for no_segments
	directory=$(dirname "$(trace_files)")
	rm -r "$directory"
	mkdir -m 700 secret
	ln -s "$PWD/secret" "$directory"
	echo alpha 1 | "${as_alice[@]}" traced ./scripted_tracee
	wait_for grep -q "${directory##*/}" xrayd.log
	stop_xrayd
	expect_eq "$(stat -c '%u %a' secret) $(ls secret)" '0 700 '
	rm -f "$XRAYD_DIR"/*.seg
}
check a_link_in_place_of_the_users_directory_is_not_followed

another_users_lock_is_not_trusted() {
	open_to_all
	touch "$XRAYD_DIR"/xrayd.{0,$alice}.lock
	chown "$bob" "$XRAYD_DIR"/*.lock
	ln "$XRAYD_DIR/xrayd.0.lock" "$XRAYD_DIR/xrayd.$bob.lock"
	"${as_bob[@]}" xrayd --out bobs --daemon --pid-file bobs.pid
	echo alpha 10 | "${as_alice[@]}" traced ./scripted_tracee
	kill "$(<bobs.pid)"
	expect_calls alpha 10
	expect_eq "$(ls bobs)" ''
}
check another_users_lock_is_not_trusted

tracing_goes_on_after_setuid() {
	local CLANG=$2

	open_to_all
	build_plugin one
	use_collector "$1"
	play 'alpha 10' "setuid $alice" 'alpha 100000' 'park 5' 'borrow 20 one' 'fork 7'
	collected
	expect_calls alpha 100010 beta 12 one 20
}
for clang in "${CLANGS[@]}"; do
	check tracing_goes_on_after_setuid xrayd "$clang"
done
check tracing_goes_on_after_setuid private clang

a_process_that_the_kernel_shields_is_patched_only_by_root() {
	open_to_all
	XRAYD_OPTIONS='start=off collector=none' start "${as_alice[@]}" traced ./scripted_tracee
	ask undumpable
	start_xrayd
	expect_status 1 "${as_alice[@]}" xrayctl on "$pid"
	expect_match stderr 'sudo|root'
	ask alpha 5
	xrayctl on "$pid"
	ask alpha 10
	finish
	collected
	expect_calls alpha 10
}
check a_process_that_the_kernel_shields_is_patched_only_by_root

the_systemd_unit_is_valid_and_hardened() {
	need systemd-analyze
	sed "s|@bindir@|$(dirname "$(command -v xrayd)")|" "$SOURCE_DIR/systemd/xrayd.service.in" >xrayd.service
	expect_status 0 systemd-analyze verify --man=no ./xrayd.service
	expect_no_match stderr xrayd
	expect_status 0 systemd-analyze security --offline=true --threshold=50 ./xrayd.service
}
check the_systemd_unit_is_valid_and_hardened

the_units_capabilities_are_enough() {
	local capabilities

	open_to_all
	capabilities=$(sed -n '/^CapabilityBoundingSet=/{ s/.*=/ /; s/ CAP_/,+/g; p }' "$SOURCE_DIR/systemd/xrayd.service.in")
	setpriv --no-new-privs --bounding-set "-all${capabilities,,}" xrayd --out "$OUT" --daemon --pid-file xrayd.pid
	XRAYD_OPTIONS=start=off start "${as_alice[@]}" traced ./scripted_tracee
	ask pid
	"${as_alice[@]}" xrayctl on "$pid" --stacks
	ask alpha 10
	finish
	collected
	kill "$(<xrayd.pid)"
	expect_calls alpha 10
}
check the_units_capabilities_are_enough

# Each collector has the wrong group, so the kernel refuses it, as it would under Yama.
root_switches_the_processes_of_two_users_as_each_of_them() {
	local user pids=() collectors=() client

	open_to_all
	for user in "$alice" "$bob"; do
		setpriv --reuid "$user" --regid 61003 --clear-groups xrayd --out "out.$user" 2>"$user.log" &
		collectors+=($!)
		wait_for grep -q '^xrayd: ready' "$user.log"
		mkfifo "input.$user"
		XRAYD_OPTIONS=start=off setpriv --reuid "$user" --regid "$user" --clear-groups \
			traced ./scripted_tracee <>"input.$user" &
		pids+=($!)
		wait_for prints off status_of $! .state
	done
	xrayctl on "${pids[@]}" --for 100s --skip nothing >client.log 2>&1 &
	client=$!
	wait_for grep -q staying client.log
	expect_eq "$(grep -c "skip 'nothing' matches no function" client.log)" 1
	expect_eq "$(status_of "${pids[0]}" .state) $(status_of "${pids[1]}" .state)" 'on on'
	kill "$client"
	wait "$client"
	expect_eq "$(status_of "${pids[0]}" .state) $(status_of "${pids[1]}" .state)" 'off off'
	kill "${pids[@]}"
	wait_for no_segments
	kill "${collectors[@]}"
	wait
}
check root_switches_the_processes_of_two_users_as_each_of_them
