/* answers.h: runs the analyses over a trace, and spells out all that they find, for comparing. */
#ifndef XR_TESTS_ANSWERS_H
#define XR_TESTS_ANSWERS_H

#include "trace/trace.h"

enum question {
	ASK_CALLBACKS, /* of a plain visitor */
	ASK_PROFILE,
	ASK_TREE,
	ASK_CPU_TREE,
	ASK_AROUND,
	ASK_SLOWEST,
	ASK_CALLS,
	ASK_LAST,
	QUESTIONS,
};

/* Returns lines of text, for g_free(). They end with the trace's counts, threads and warnings. */
char *answer(struct xr_trace *trace, enum question question);

#endif
