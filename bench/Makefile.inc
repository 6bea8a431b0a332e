# make bench [BENCH_SECTIONS='events sqlite'] [BENCH_ROUNDS=5] [BENCH_CACHE=DIR]
# make redis-trigger: the manual's example of catching one slow request, run and checked
# make diff-trials: how often `xrayctl diff --strict` is right on real runs
# make browse-walks: `xrayctl browse` on SQLite and Redis, checked against the other commands
# make page-walk: the same for the HTML page, in a browser
# make screenshots: remakes the pictures of that page in docs/images
BENCH_CACHE = $(abs_builddir)/bench-cache
BENCH_ROUNDS = 5
bench_environment = BENCH_CACHE='$(BENCH_CACHE)' BENCH_ROUNDS='$(BENCH_ROUNDS)'

.PHONY: bench page-walk screenshots browse-walks redis-trigger diff-trials
bench: all
	@$(bench_environment) bash $(srcdir)/bench/run $(BENCH_SECTIONS)

redis-trigger: all
	@$(bench_environment) bash $(srcdir)/bench/redis-trigger

diff-trials: all
	@$(bench_environment) bash $(srcdir)/bench/diff-trials

browse-walks page-walk screenshots: all
	@$(bench_environment) bash $(srcdir)/bench/$@

EXTRA_DIST += bench/browse-walks bench/page-walk bench/screenshots
EXTRA_DIST += bench/events.c bench/lib.sh bench/redis-trigger bench/run bench/sections \
	bench/sqlite.sh bench/sqlite.sql bench/stock_fdr.c bench/workloads
EXTRA_DIST += bench/custom_events.c
EXTRA_DIST += bench/diff-trials bench/regression.c
EXTRA_DIST += bench/against-perf bench/unwinding.lua
EXTRA_DIST += bench/locks.c
EXTRA_DIST += bench/timing.h bench/values.c
