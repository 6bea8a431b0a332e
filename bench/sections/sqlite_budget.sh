#!/usr/bin/env bash
# SQLite switched off, and under a budget. A few percent is within one run's noise, hence the rounds.
# shellcheck source=bench/sqlite.sh
. "$(dirname "$0")/../sqlite.sh"

section 'SQLite switched off and under a budget, in 7 times the rounds: elapsed time'
xrayctl record -- sqlite-xray :memory: <"$BENCH_DIR/sqlite.sql" >/dev/null 2>&1
executions=$(calls sqlite3VdbeExec)

# budgeted LABEL BASELINE PROGRAM
budgeted() {
	XRAYD_OPTIONS=budget=5% measure "$1" "$2" traced "$3"
	wait_for no_segments
	expect_eq "$(calls sqlite3VdbeExec)" "$executions"
}

start_xrayd
for _ in $(seq $((7 * $(rounds | wc -l)))); do
	measure dormant '' sqlite-xray
	XRAYD_OPTIONS=start=off measure 'start=off' dormant traced sqlite-xray
	budgeted 'budget=5%' dormant sqlite-xray
	measure 'dormant, threshold 1' '' sqlite-xray1
	budgeted 'budget=5%, threshold 1' 'dormant, threshold 1' sqlite-xray1
done
collected
