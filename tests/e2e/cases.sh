#!/usr/bin/env bash
# The hard programs of tests/data/cases.tsv come to no harm and are counted exactly.
. "$(dirname "$0")/../lib.sh"

is_unharmed_and_counted() {
	local CLANG=$2 flags counts status=0

	IFS=$'\t' read -r _ flags counts < <(grep "^$1"$'\t' "$DATA/cases.tsv")
	read -ra flags <<<"${flags%-}"
	read -ra counts <<<"$counts"
	build "$1" "${flags[@]}"
	traced "./${1%.*}" >stdout 2>stderr || status=$?
	((status != 77)) || skip "this machine cannot run it"
	expect_eq "status $status" "status 0"
	expect_empty stderr
	expect_calls "${counts[@]}"
}
mapfile -t sources < <(grep -o '^[a-z_]*\.cp*' "$DATA/cases.tsv")
for source in "${sources[@]}"; do
	for clang in "${CLANGS[@]}"; do
		check is_unharmed_and_counted "$source" "$clang"
	done
done
