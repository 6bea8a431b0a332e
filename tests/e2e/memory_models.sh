#!/usr/bin/env bash
# The shared-memory protocols under a weak memory order: see tests/models/model.h.
. "$(dirname "$0")/../lib.sh"

# the_model_holds_and_needs_each_barrier MODEL BARRIER...
the_model_holds_and_needs_each_barrier() {
	local barrier

	need g++
	g++ -E -x c++ -include relacy/base.hpp /dev/null >/dev/null || skip "needs relacy-dev"
	# Relacy switches stacks with longjmp(), which _FORTIFY_SOURCE forbids.
	g++ -O1 -U_FORTIFY_SOURCE -I"$SOURCE_DIR/src" "$SOURCE_DIR/tests/models/$1.cpp" -o model
	expect_status 0 ./model
	for barrier in "${@:2}"; do
		expect_status 1 ./model "$barrier"
		expect_match stdout 'DATA RACE|USER ASSERT FAILED'
	done
}
check the_model_holds_and_needs_each_barrier ring \
	sequence-add claim open commit sequence-load cursor recheck release
check the_model_holds_and_needs_each_barrier patch_lock take give
check the_model_holds_and_needs_each_barrier wakeup thread worker
check the_model_holds_and_needs_each_barrier two_slots overwrite publish number recheck
check the_model_holds_and_needs_each_barrier object_list count unlock look recheck
check the_model_holds_and_needs_each_barrier wait_switch write thread holder slot thunk
