/* slow_call.h: puts what is known of a slow call into words, for `slowest`, `browse` and the HTML
 * page. All the text is safe for a terminal. */
#ifndef XR_WORDING_SLOW_CALL_H
#define XR_WORDING_SLOW_CALL_H

#include "analysis/slowest.h"

/* What goes before and after the words that stand out, such as a terminal's escape sequences. */
struct xr_emphasis {
	const char *on;
	const char *off;
};

#define XR_NO_EMPHASIS ((struct xr_emphasis){ "", "" })

/* "400 calls, median 1.30 ms, p99 2.00 ms", for g_free(). */
char *xr_population_describe(struct xr_population *population);

/* "402 ms, 310 x the median", for g_free(). The duration stands out. */
char *xr_slow_call_heading(const struct xr_slow_call *slow, struct xr_emphasis emphasis);

/* Returns strings that the array owns: the values, the cause and where it is defined, doubts about
 * it, how the time was spent, the lock, and the values, annotations and events inside the call.
 * The blamed functions stand out. */
GPtrArray *xr_slow_call_sentences(const struct xr_slow_call *slow, struct xr_emphasis emphasis);

/* The kind of cause in one word, such as "lock" or "blocked"; NULL if there is no cause. */
const char *xr_slow_call_reason(const struct xr_slow_call *slow);

#endif
