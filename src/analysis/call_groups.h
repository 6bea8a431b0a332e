/* call_groups.h: the latency of the calls that a query finds, for each value of one name. A call
 * with several different values of that name, as annotations can give it, counts for each. */
#ifndef XR_ANALYSIS_CALL_GROUPS_H
#define XR_ANALYSIS_CALL_GROUPS_H

#include "analysis/call_list.h"
#include "util/histogram.h"

/* Past either limit, the calls with new values share one group. */
enum {
	XR_MAX_GROUPS = 20000,
	XR_MAX_GROUP_TEXT_BYTES = 16 << 20,
};

enum xr_group_kind {
	XR_GROUP_VALUE,
	XR_GROUP_MISSING, /* the calls that have no value of that name */
	XR_GROUP_OTHERS,  /* those whose values came after the limit */
};

struct xr_call_group {
	enum xr_group_kind kind;
	char *text; /* the value, as xr_value_append() writes it */
	json_object *json;
	enum xr_value_state state;
	uint64_t calls;
	uint64_t first_ns;
	struct xr_histogram durations; /* of the calls that were seen from entry to exit */

	/* Private. */
	uint64_t last_call;
	uint64_t p99_ns;
};

struct xr_call_groups {
	const char *name;
	GPtrArray *groups;	      /* struct xr_call_group */
	bool is_known;		      /* some call has a value of that name */
	struct xr_call_group *others; /* NULL unless a limit was reached */

	/* Private. */
	struct xr_call_group *missing;
	GHashTable *by_text;
	size_t text_bytes;
	size_t budget;
	uint64_t calls;
	GArray *values;
	GString *text;
};

void xr_call_groups_init(struct xr_call_groups *groups, const char *name);
void xr_call_groups_fini(struct xr_call_groups *groups);

/* An xr_found_call_sink for a struct xr_call_groups. */
bool xr_call_groups_add(void *data, const struct xr_found_call *call);

/* Sorts the groups by their first calls, or by their 99th percentiles. */
void xr_call_groups_sort(struct xr_call_groups *groups, enum xr_call_order order);

#endif
