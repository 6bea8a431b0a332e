/* annotations.h: gathers the annotations of each open call, for a pass that wants them when the
 * call ends. It uses the calls' `user` field. */
#ifndef XR_ANALYSIS_ANNOTATIONS_H
#define XR_ANALYSIS_ANNOTATIONS_H

#include "analysis/mark.h"

#include <json.h>

enum {
	XR_MAX_ANNOTATIONS = 100, /* of one call; later ones are only counted */
};

struct xr_annotations {
	GPtrArray *marks; /* struct xr_mark, in the order of time */
	uint64_t omitted;
};

struct xr_annotations *xr_annotations_new(void);
void xr_annotations_free(void *annotations);

/* Moves the annotations of `later` to the end of those of `earlier`. Either may be NULL. Returns
 * the one that is left. */
struct xr_annotations *xr_annotations_join(struct xr_annotations *earlier,
					   struct xr_annotations *later);

/* Adds their texts as "annotations". If one was cut, adds "annotation" to the list "cut". */
void xr_annotations_add_json(const struct xr_annotations *annotations, json_object *object);

/* A set that owns the annotations of the open calls, in case the pass ends before they do. */
GHashTable *xr_open_annotations_new(void);

/* Gives the marker's annotation to `call`, which is the marker's call or one around it. */
void xr_open_annotations_add(GHashTable *open, struct xr_call *call,
			     const struct xr_marker *marker);

/* At `exit`: the call's annotations for xr_annotations_free(), or NULL if it has none. */
static inline struct xr_annotations *xr_open_annotations_take(GHashTable *open,
							      const struct xr_call *call)
{
	if (G_UNLIKELY(call->user))
		g_hash_table_steal(open, (void *)call->user);
	return (struct xr_annotations *)call->user;
}

#endif
