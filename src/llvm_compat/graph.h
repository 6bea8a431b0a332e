/* graph.h: the call graphs of `llvm-xray graph` and `graph-diff`, in Graphviz's DOT language.
 * A vertex is a function, and an edge stands for the calls from one function to another. A diff
 * reads two traces, its sides, into one graph, and matches their functions by name. */
#ifndef XR_LLVM_COMPAT_GRAPH_H
#define XR_LLVM_COMPAT_GRAPH_H

#include "llvm_compat/stats.h"
#include "util/output.h"
#include "util/trie.h"

#define XR_GRAPH_SIDES 2

/* What a statistic can be used for. */
enum {
	XR_EDGE_LABEL,
	XR_VERTEX_LABEL,
	XR_EDGE_COLOUR,
	XR_VERTEX_COLOUR,
	XR_GRAPH_USES
};

struct xr_graph {
	/* The options. */
	bool is_diff;
	int stats[XR_GRAPH_USES];  /* the enum xr_llvm_stat for each use */
	uint64_t label_characters; /* a vertex's name is cut after this many */

	/* Private. */
	struct xr_trie *trie;
	struct xr_graph_item *root; /* the vertex that calls the outermost functions */
	GArray *vertices; /* struct xr_graph_item *, by function index in the current trace */
	GStringChunk *strings;
	int side; /* the number of traces that have been read */
	uint32_t uncounted;
	size_t budget; /* shared by the histograms */
};

/* `graph` is zeroes, except for is_diff. Set the other options afterwards. */
void xr_graph_init(struct xr_graph *graph);
void xr_graph_fini(struct xr_graph *graph);

/* Adds the calls of a trace. Call it once, or for a diff once for each side. */
bool xr_graph_read(struct xr_graph *graph, struct xr_trace *trace, bool deduce_sibling_calls,
		   GError **error);
void xr_graph_write(const struct xr_graph *graph, struct xr_output *out);

#endif
