/* call_graph.h: which function called which, how often and for how long. It gives the direct
 * callers and callees of any function. Its size follows the number of such pairs, not of stacks.
 *
 * An edge's time is how long the caller had a call of the callee open, as in pprof. Under recursion
 * each moment counts once for an edge, so no edge exceeds the total time of either function. The
 * edges of a recursive function then overlap, and add up to more than its total. Their calls always
 * add up. */
#ifndef XR_ANALYSIS_CALL_GRAPH_H
#define XR_ANALYSIS_CALL_GRAPH_H

#include "trace/calls.h"

struct xr_call_edge {
	const struct xr_function *caller; /* NULL for calls with no selected call around them */
	const struct xr_function *callee;
	uint64_t calls; /* as a profile counts them */
	uint64_t total_ns;
};

struct xr_call_graph;

struct xr_call_graph *xr_call_graph_new(void);
void xr_call_graph_free(struct xr_call_graph *graph);

/* Fills a new graph in one pass over the trace. */
bool xr_call_graph_read(struct xr_call_graph *graph, struct xr_trace *trace, GError **error);

/* Each returns a new array that points to the graph's struct xr_call_edge, the longest first. */
GPtrArray *xr_call_graph_callers(const struct xr_call_graph *graph,
				 const struct xr_function *function);
GPtrArray *xr_call_graph_callees(const struct xr_call_graph *graph,
				 const struct xr_function *function);

#endif
