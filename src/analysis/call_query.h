/* call_query.h: finds the calls of a function whose values meet some conditions, for `xrayctl
 * calls`. It passes each on when it ends, to be listed (call_list.h) or grouped (call_groups.h).
 *
 * A call on a fiber is one call, from its entry to its exit. An annotation belongs to the innermost
 * call of the function that is open, even if a callee made it. */
#ifndef XR_ANALYSIS_CALL_QUERY_H
#define XR_ANALYSIS_CALL_QUERY_H

#include "analysis/annotations.h"
#include "analysis/outline.h"

/* Valid only during the callback that gets it. */
struct xr_found_call {
	const struct xr_thread *thread;
	struct xr_line line;
	struct xr_annotations *annotations; /* NULL if it has none */
};

/* Returns false to stop. */
typedef bool xr_found_call_sink(void *data, const struct xr_found_call *call);

struct xr_call_condition {
	char *name;
	char *glob;    /* for the value as xr_value_append_plain() writes it */
	bool is_known; /* some call of the function has a value of that name */
};

/* What the pass saw of one function. */
struct xr_queried_function {
	const struct xr_function *function; /* NULL unless it matches and was called */
	uint64_t calls;			    /* whether or not they meet the conditions */
	GPtrArray *types;		    /* struct xr_value_type: one for each name of a value */

	/* Private. */
	bool glob_tested;
	bool glob_matches;
	const struct xr_signature *last_signature;
};

/* Set `glob`, add any conditions, and zero the rest. */
struct xr_call_query {
	const char *glob;
	GArray *conditions; /* struct xr_call_condition; may be NULL */

	GArray *functions; /* struct xr_queried_function, by the function's index */
	uint64_t calls;	   /* of those functions */
	uint64_t found;	   /* the calls that meet every condition */
	uint64_t omitted_annotations;
	bool has_annotations;
	bool has_argument; /* some call has the one argument that XRay itself can log */
};

/* Adds "NAME=GLOB". Returns false if the text is not of that form. */
bool xr_call_query_add_condition(struct xr_call_query *query, const char *text);

bool xr_call_query_run(struct xr_call_query *query, struct xr_trace *trace,
		       xr_found_call_sink *take, void *data, GError **error);
void xr_call_query_fini(struct xr_call_query *query);

/* Sets `values`, an array of struct xr_value, to those that `name` stands for in this call. It is
 * the first of these that the call has:
 * - a captured value of that name. "return" is the result, even if a parameter is named "result";
 * - for "arg", the argument that XRay logged;
 * - for "annotation", the text of each annotation;
 * - the rest of each word of an annotation that begins with the name and "=". */
void xr_found_call_lookup(const struct xr_found_call *call, const char *name, GArray *values);

#endif
