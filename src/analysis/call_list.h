/* call_list.h: sorts the calls that a query finds, in bounded memory. Those that do not fit go to a
 * temporary file. */
#ifndef XR_ANALYSIS_CALL_LIST_H
#define XR_ANALYSIS_CALL_LIST_H

#include "analysis/call_query.h"

enum xr_call_order {
	XR_EARLIEST_FIRST,
	XR_LONGEST_FIRST,
};

/* Set the first two, and zero the rest. */
struct xr_call_list {
	enum xr_call_order order;
	uint64_t limit; /* only the first so many calls are wanted; 0 for all */

	/* Private. */
	GPtrArray *rows;
	size_t rows_bytes;
	bool has_bound;
	uint64_t bound; /* `limit` calls have a key that is no greater */
	struct xr_spool_sort *spool;
	GError *error;
};

/* An xr_found_call_sink for a struct xr_call_list. It stops if the file cannot be written. */
bool xr_call_list_add(void *data, const struct xr_found_call *call);

/* Call it after the last call is added. Fails if the file could not be written. */
bool xr_call_list_finish(struct xr_call_list *list, GError **error);

/* Passes the calls to `take`, in order. Call it once. */
bool xr_call_list_visit(struct xr_call_list *list, xr_found_call_sink *take, void *data,
			GError **error);

void xr_call_list_fini(struct xr_call_list *list);

#endif
