/* stack.h: the report of `llvm-xray stack`: the ten call stacks with the most time and the ten with
 * the most calls, or every stack as a line for flamegraph.pl. */
#ifndef XR_LLVM_COMPAT_STACK_H
#define XR_LLVM_COMPAT_STACK_H

#include "trace/trace.h"
#include "util/output.h"
#include "util/trie.h"

struct xr_stack_report {
	gboolean per_thread;  /* write one report for each thread */
	gboolean aggregated;  /* add up equal stacks of different threads */
	int flame;	      /* write every stack, for flamegraph.pl */
	int by_count;	      /* with `flame`: write the number of calls, not the self time */
	struct xr_trie *trie; /* xr_stack_report_read() creates it, and the caller frees it */
};

bool xr_stack_report_read(struct xr_stack_report *report, struct xr_trace *trace, GError **error);
void xr_stack_report_write(const struct xr_stack_report *report, struct xr_output *out);

#endif
