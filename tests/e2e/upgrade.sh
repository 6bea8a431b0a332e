#!/usr/bin/env bash
# xrayd hands over to a newly installed one on SIGUSR1. `make check-package` does this between two
# segment versions.
. "$(dirname "$0")/../lib.sh"

# install_xrayd FILE: replaces the program as a package manager does.
install_xrayd() {
	cp "$1" bin/xrayd.new
	chmod +x bin/xrayd.new
	mv bin/xrayd.new bin/xrayd
}

start_old_xrayd() {
	real_xrayd=$(command -v xrayd)
	mkdir bin
	install_xrayd "$real_xrayd"
	PATH=$PWD/bin:$PATH start_xrayd --metrics-file metrics --pid-file pid
	build_scripted_tracee
}

# upgrade COUNT: the COUNTth time.
upgrade() {
	install_xrayd "$real_xrayd"
	kill -USR1 "$xrayd_pid"
	wait_for prints "$1" grep -c 'has taken over' xrayd.log
}

# The process that runs the program now installed, and is no worker of it.
newest_xrayd() {
	local candidate

	for candidate in $(descendants "$xrayd_pid"); do
		[[ /proc/$candidate/exe -ef bin/xrayd ]] || continue
		echo "$candidate"
		return
	done
}

an_old_process_keeps_its_worker_and_a_new_one_gets_the_new_xrayd() {
	local worker

	start_old_xrayd
	start traced ./scripted_tracee
	ask alpha 100
	xrayctl flush "$pid"
	worker=$(children "$xrayd_pid")
	upgrade 1
	upgrade 2
	ask alpha 100
	ask fork 7
	play 'alpha 5'
	[[ -e /proc/$worker ]] || fail "the old worker was replaced"
	expect_eq "$(<pid)" "$xrayd_pid"
	finish
	wait_for grep -qx 'xrayd_events_total 424' metrics
	collected
	expect_calls alpha 205 beta 7
	expect_no_match xrayd.log 'ended|cannot'
}
check an_old_process_keeps_its_worker_and_a_new_one_gets_the_new_xrayd

# worker_of PID: among the old xrayd's.
worker_of() {
	local candidate

	for candidate in $(children "$xrayd_pid"); do
		grep -qs "/xrayd\.$1\." "/proc/$candidate/maps" || continue
		echo "$candidate"
	done
}

# The child is one of very many, so the new xrayd would give it to their shared worker.
the_new_xrayd_finishes_a_forked_child_whose_old_worker_dies() {
	local child worker

	start_old_xrayd
	cat >server.c <<-'END'
		#include "program.h"
		TRACED void handle(void) { KEEP(); }
		UNTRACED int main(void) {
			for (int i = 0; i < 40; i++) {
				if (fork() == 0) {
					if (i == 39) { handle(); dprintf(1, "%d\n", getpid()); getchar(); }
					handle();
					_exit(0);
				}
				wait(NULL);
			}
		}
	END
	cp "$SOURCE_DIR/tests/programs/program.h" .
	build server.c
	start traced ./server
	read -r -u "$from_program" child
	xrayctl flush "$child"
	worker=$(worker_of "$child")
	upgrade 1
	kill -STOP "$worker"
	finish
	play 'alpha 1'
	wait_for prints 1 calls alpha # so the new xrayd has seen that the child has ended
	kill -KILL "$worker"
	collected
	expect_calls handle 41
}
check the_new_xrayd_finishes_a_forked_child_whose_old_worker_dies

signals_reach_the_new_xrayd() {
	local successor

	start_old_xrayd
	upgrade 1
	successor=$(newest_xrayd)
	XRAYD_OPTIONS=mode=flight start traced ./scripted_tracee
	ask alpha 3
	wait_for grep -q . "/proc/$successor/task/$successor/children"
	kill -USR2 "$xrayd_pid"
	wait_for prints 3 calls alpha
	ask alpha 4
	stop_xrayd
	ended "$successor" || fail "the new xrayd runs on"
	expect_calls alpha 7
	start_xrayd
	finish
	collected
}
check signals_reach_the_new_xrayd

# the_old_xrayd_goes_on_when_the_new_one SCRIPT MESSAGE
the_old_xrayd_goes_on_when_the_new_one() {
	start_old_xrayd
	printf '%b\n' "$1" >broken
	install_xrayd broken
	kill -USR1 "$xrayd_pid"
	wait_for grep -q "$2" xrayd.log
	play 'alpha 5'
	upgrade 1
	kill -KILL "$(newest_xrayd)"
	play 'alpha 6'
	collected
	expect_calls alpha 11
}
check the_old_xrayd_goes_on_when_the_new_one '#!/bin/sh\nexit 1' 'has ended, so this one goes on'
check the_old_xrayd_goes_on_when_the_new_one '#!/no/such/shell' 'cannot start the new xrayd'

the_new_xrayd_ends_when_the_old_one_is_killed() {
	local successor

	start_old_xrayd
	upgrade 1
	successor=$(newest_xrayd)
	kill -KILL "$xrayd_pid"
	wait_for ended "$successor"
	start_xrayd
	play 'alpha 5'
	collected
	expect_calls alpha 5
}
check the_new_xrayd_ends_when_the_old_one_is_killed

only_xrayd_can_start_a_successor() {
	expect_status 1 xrayd --out "$OUT" --successor
	expect_match stderr 'send it SIGUSR1'
}
check only_xrayd_can_start_a_successor
