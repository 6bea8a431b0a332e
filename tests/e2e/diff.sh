#!/usr/bin/env bash
# xrayctl diff. Times are scripted, with seeded noise; make diff-trials does the same with real runs.
. "$(dirname "$0")/../explain.sh"

FLAGGED='[.functions[] | select(.verdict != "same" and .verdict != "noisy") | "\(.name) \(.verdict)"]'

# write_runs FOLDER COUNT PERCENT: parse takes that share of its usual time. Each time is up to 3%
# off, that of jittery up to 60%, and the third run was disturbed.
write_runs() {
	local run words name

	mkdir "$1"
	for run in $(seq "$2"); do
		words="main( parse( $((1000 * $3 * (1000 + RANDOM % 30) / 1000)) ) tiny( $((10 + RANDOM % 50)) )"
		words+=" jittery( $((100000 + 15000 * ((run + RANDOM % 2) % 5))) )"
		for name in steady_{1..20}; do
			words+=" $name( $((50 * (1000 + RANDOM % 30) * (run == 3 ? 2 : 1))) )"
		done
		write_trace "$1/xray-log.$run" "$words )"
	done
}

a_regression_is_flagged_and_noise_is_not() {
	RANDOM=$1
	write_runs before 5 100
	write_runs again 5 100
	write_runs slower 5 120
	expect_eq "$(answer "$FLAGGED" diff before again)" '[]'
	expect_eq "$(answer "$FLAGGED" diff before slower)" '["parse worse"]'
	expect_eq "$(answer "$FLAGGED" diff slower before)" '["parse better"]'
	expect_eq "$(answer '[.before.runs, .after.runs, (.functions[0].change * 10 | round)]' diff before slower)" '[5,5,2]'
}
for seed in 1 2 3; do
	check a_regression_is_flagged_and_noise_is_not $seed
done

# The number of calls fell, so the capped sum is not used.
a_median_shows_what_preemption_hides() {
	local run

	mkdir before after
	for run in 1 2 3; do
		write_trace before/xray-log.$run "f( 1000 ) f( 1000 ) f( 1000 ) f( $((run * 5000)) )"
		write_trace after/xray-log.$run "f( 1200 ) f( 1200 ) f( $((run * 6000)) )"
	done
	expect_status 0 xrayctl diff --fail-if 10% before after
	expect_match stderr 'passes f .*its runs differ by more'
	expect_match stdout ' noisy +f$'
	expect_match stdout 'median call of f changed by \+20.0%'
	expect_eq "$(answer "$FLAGGED" diff --metric p50 before after)" '["f worse"]'
}
check a_median_shows_what_preemption_hides

fail_if_sets_the_exit_status() {
	RANDOM=1
	write_runs before 5 100
	write_runs slower 5 120
	expect_status 0 xrayctl diff before slower
	expect_status 1 xrayctl diff --fail-if 10% before slower
	expect_match stderr 'self of parse went from'
	expect_status 0 xrayctl diff --fail-if 10% slower before
	expect_status 0 xrayctl diff --fail-if 30% --fail-if calls+0% --fail-if 'steady_*:total+10%' before slower
	expect_status 1 xrayctl diff --json --fail-if 'parse:p99+10%' before slower
	expect_eq "$(jq -c '.failures | map([.name, .metric])' stdout)" '[["parse","p99"]]'
	expect_status 1 xrayctl diff --fail-if 'prase:10%' before slower
	expect_match stderr 'no function in either trace matches'
}
check fail_if_sets_the_exit_status

one_run_gives_no_verdict() {
	write_trace before.yaml 'main( old( 100 ) kept( 100 ) )'
	write_trace after.yaml 'main( kept( 100 ) fresh( 200 ) )'
	expect_eq "$(answer "$FLAGGED" diff before.yaml after.yaml)" '["fresh unsure","old unsure"]'
	expect_status 1 xrayctl diff --fail-if 50% before.yaml after.yaml
	expect_match stdout ' new .* fresh$'
	expect_match stdout ' gone .* old$'
	expect_match stdout 'One run cannot tell'
}
check one_run_gives_no_verdict

functions_match_by_name_across_builds() {
	build_service
	for _ in 1 2; do xrayctl record -o before -- ./service; done
	build service.c -I"$SOURCE_DIR/include" -O0
	for _ in 1 2; do xrayctl record -o after -- sh -c './service & ./service; wait'; done
	expect_eq "$(answer '[.before.runs, .after.runs, (.functions[] | select(.name == "descend") | .before, .after, .verdict)]' \
		diff --metric calls --function descend before after)" '[2,2,1200,2400,"worse"]'
}
check functions_match_by_name_across_builds
