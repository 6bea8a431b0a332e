/* found_calls.h: prints what `xrayctl calls` found, as a table or as JSON: the functions with the
 * types of their values, and then either the calls or their groups. */
#ifndef XR_XRAYCTL_UI_FOUND_CALLS_H
#define XR_XRAYCTL_UI_FOUND_CALLS_H

#include "analysis/call_groups.h"

struct xr_found_output {
	const struct xr_trace *trace;
	const struct xr_call_query *query;
	bool json;
	bool shows_source;
};

/* Prints the calls as it reads them back from the list, which can fail. */
bool xr_found_print_calls(const struct xr_found_output *output, struct xr_call_list *list,
			  GError **error);

/* Prints the first `limit` groups; all if that is 0. */
void xr_found_print_groups(const struct xr_found_output *output,
			   const struct xr_call_groups *groups, uint64_t limit);

#endif
