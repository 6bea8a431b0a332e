#!/usr/bin/env bash
# What a release offered is still there, and its traces read as they did. Additions are allowed.
# The files under tests/data/releases are never made again. If an answer there was wrong, correct
# that one value by hand.
. "$(dirname "$0")/../release.sh"

no_flag_option_symbol_metric_or_live_field_has_gone_since() {
	list_interface >today
	expect_empty <(LC_ALL=C comm -23 "$DATA/releases/$1/interface.txt" today)
}

# changed_values OLD NEW: the values of the answers in OLD that NEW lacks or gives differently. New
# fields are allowed, and new array elements are not. Fields that hold prose or an estimate can be
# improved, so they only have to be there.
changed_values() {
	jq -rn --slurpfile old "$1" --slurpfile new "$2" '
		def may_improve: IN("warnings", "cause", "blamed", "tracer_share");
		def compare($path; $old; $new):
			if ($old | type) == "object" and ($new | type) == "object" then
				$old | keys[] as $key |
				if $new | has($key) | not then "\($path).\($key) has gone"
				elif $key | may_improve then empty
				else compare("\($path).\($key)"; $old[$key]; $new[$key]) end
			elif ($old | type) == "array" and ($new | type) == "array" and ($old | length) == ($new | length) then
				$old | keys[] as $i | compare("\($path)[\($i)]"; $old[$i]; $new[$i])
			elif $old != $new then "\($path) was \($old | tojson), and is \($new | tojson)"
			else empty end;
		$old[] | .command as $command |
			compare("\($command): "; .output; [$new[] | select(.command == $command)][0].output)'
}

the_comparison_finds_changes_and_allows_additions() {
	echo '{"command": "c", "output": {"a": [{"b": 1}], "c": null, "d": [1], "e": 1, "cause": "x"}}' >old
	echo '{"command": "c", "output": {"a": [{"b": 2, "new": 1}], "d": [1, 2], "e": 1, "cause": "y"}}' >new
	diff <(changed_values old new) - <<-EOF
		c: .a[0].b was 1, and is 2
		c: .c has gone
		c: .d was [1], and is [1,2]
	EOF
}
check the_comparison_finds_changes_and_allows_additions

a_trace_reads_as_it_did_in() {
	local release=$DATA/releases/$1

	cp -r "$release/traces/$2" .
	print_answers "$2" >answers.json
	expect_match "$release/answers/$2.json" '"command":"report"'
	expect_empty <(changed_values "$release/answers/$2.json" answers.json)
	expect_eq "$(checksum_events "$2")" "$(<"$release/answers/$2.sha256")"
}

for release in "$DATA"/releases/*; do
	check no_flag_option_symbol_metric_or_live_field_has_gone_since "${release##*/}"
	for trace in "$release"/traces/*; do
		check a_trace_reads_as_it_did_in "${release##*/}" "${trace##*/}"
	done
done
