#!/usr/bin/env bash
# The size of the HTML page, and how soon it opens, for a trace that is hard to make small.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/page.sh
. "$SOURCE_DIR/tests/page.sh"

section 'The HTML page of 30 million events and 10,000 functions'
need node chromium

# The names have some 90 letters. Each function calls two of 20 others, chosen at random, so there
# are 200,000 pairs of caller and callee, and millions of stacks. Four threads make the calls.
if [[ ! -x $CACHE/random-calls ]]; then
	awk 'BEGIN {
		srand(1)
		print "#include <pthread.h>\n#include <stdlib.h>\nextern void (*const all[])(int);"
		print "static _Thread_local unsigned seed;"
		for (i = 0; i < 10000; i++) {
			name[i] = sprintf("storage_engine_%x_detail_basic_string_allocator_%x_unordered_map_iterator_%x_step_%d",
				rand() * 2^24, rand() * 2^24, rand() * 2^24, i)
			printf "void %s(int n) { for (int i = 0; n && i < 2; i++) all[(%d + 487 * (rand_r(&seed) %% 20)) %% 10000](n - 1); }\n",
				name[i], rand() * 10000
		}
		print "void (*const all[])(int) = {"
		for (i = 0; i < 10000; i++)
			print name[i] ","
		print "};\nvoid *work(void *n) { seed = (long)n; for (int i = 0; i < 30000; i++) all[i % 10000](6); return 0; }"
		print "int main(void) { pthread_t t[4]; for (long i = 0; i < 4; i++) pthread_create(t + i, 0, work, (void *)i);"
		print "for (int i = 0; i < 4; i++) pthread_join(t[i], 0); }"
	}' >random.c
	"$CLANG" -g -O0 -pthread -fxray-instrument -fxray-instruction-threshold=1 random.c -o "$CACHE/random-calls"
fi
xrayctl record --when-full wait -- random-calls 2>record.log
expect "$(info .events) > 30000000 && $(report '.functions | length') > 10000"

reporting=$(seconds xrayctl report "$OUT")
sample 'export' "$(seconds command time -f %M -o peak_kib xrayctl export -o page.html "$OUT")" s "$reporting" report
sample '  memory' "$(<peak_kib) / 1024" MiB
sample 'size of the page' "$(stat -c %s page.html) / 1e6" MB
for _ in $(rounds); do
	sample 'Chromium loads and paints it' "$(use_page opening page.html)" s
done
