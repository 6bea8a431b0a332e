#!/usr/bin/env bash
# The hard programs of tests/data/cases.tsv come to no harm and are counted exactly.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../gcc.sh"

# is_unharmed_and_counted SOURCE CLANG|gcc [OPTIONS [GCC_FLAG...]]
is_unharmed_and_counted() {
	local CLANG=$2 flags counts status=0

	IFS=$'\t' read -r _ flags counts < <(grep "^$1"$'\t' "$DATA/cases.tsv")
	read -ra flags <<<"${flags%-}"
	read -ra counts <<<"$counts"
	if [[ $2 == gcc ]]; then
		# Without noipa, GCC would merge, rename or drop some of the calls that are counted.
		build_gcc "$1" -Dnoinline=noipa "${flags[@]/#-fxray*/-O2}" "${@:4}"
	else
		build "$1" "${flags[@]}"
	fi
	XRAYD_OPTIONS=${3:-} traced "./${1%.*}" >stdout 2>stderr || status=$?
	((status != 77)) || skip "this machine cannot run it"
	expect_eq "status $status" "status 0"
	expect_empty stderr
	expect_calls "${counts[@]}"
}
mapfile -t sources < <(grep -o '^[a-z_]*\.cp*' "$DATA/cases.tsv")
for source in "${sources[@]}"; do
	[[ -e $SOURCE_DIR/tests/programs/$source || -e $SOURCE_DIR/tests/programs/$CPU/$source ]] || continue
	for clang in "${CLANGS[@]}"; do
		check is_unharmed_and_counted "$source" "$clang"
	done
	check is_unharmed_and_counted "$source" "$CLANG" waits=on
	check is_unharmed_and_counted "$source" gcc
	check is_unharmed_and_counted "$source" gcc '' -flto -fcf-protection
done

# calls_that_never_return_are_marked SOURCE FUNCTION COUNT [FUNCTION COUNT]...
calls_that_never_return_are_marked() {
	build "$1" -Os
	traced "./${1%.*}" >/dev/null
	shift
	while (($#)); do
		expect_eq "$1 $(fact "$1" unfinished_calls)" "$1 $2"
		shift 2
	done
	expect_eq "$(report '[.functions[] | .self_ns >= 0 and .self_ns <= .total_ns] | all')" true
	expect_eq "$(report '[.functions[].total_ns] | max')" "$(fact main total_ns)"
}
check calls_that_never_return_are_marked long_jump.c main 0 outer 0 middle 25 inner 25
check calls_that_never_return_are_marked exceptions.cpp main 0 catcher 0 cleanup 0 relay 100 thrower 100
check calls_that_never_return_are_marked tail_calls.c main 0 ping 0 pong 0 maybe_bump 0 bump 0
check calls_that_never_return_are_marked deep_recursion.c main 0 descend 0
