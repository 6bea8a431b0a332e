/* values.h: the arguments and result that `args=` captured for one call. They stay as the trace
 * stores them (common/value_note.h) until someone asks, as most commands never do.
 *
 * A struct xr_values has a reference count, which any thread may change. It points to types that
 * its process owns, so it must not outlive the trace. */
#ifndef XR_TRACE_VALUES_H
#define XR_TRACE_VALUES_H

#include "common/value_note.h"

#include <glib.h>

enum xr_value_side {
	XR_ARGUMENTS,
	XR_RESULT,
	XR_VALUE_SIDES,
};

/* The strings come from the user's program, and may hold any byte but NUL. */
struct xr_value_type {
	char *name;	 /* "id", "job->path", "result" or "result.x" */
	char *type_name; /* as the source spells it; "" if unknown */
	enum xr_value_side side;
	enum xr_value_kind kind;
	uint64_t size_bytes;
	GHashTable *enumerators; /* their names, by their values as pointers; NULL if it has none */
};

/* What is captured for one function. */
struct xr_signature {
	uint32_t function_id;
	unsigned counts[XR_VALUE_SIDES];
	struct xr_value_type *types[XR_VALUE_SIDES][XR_MAX_VALUES]; /* NULL if its note is lost */
};

struct xr_values {
	const struct xr_signature *signature;
	uint8_t *stored[XR_VALUE_SIDES]; /* the tail of each note; NULL if there was none */
	size_t stored_bytes[XR_VALUE_SIDES];
};

/* One decoded value. It points into the struct xr_values. */
struct xr_value {
	const struct xr_value_type *type;
	enum xr_value_state state;
	union {
		uint64_t number; /* also a signed one, a boolean or a pointer */
		double real;
	};
	const char *text; /* of a string; not terminated */
	size_t text_bytes;
};

struct xr_value_list {
	unsigned count;
	struct xr_value values[XR_VALUE_SIDES * XR_MAX_VALUES];
};

/* Each accepts NULL. */
struct xr_values *xr_values_ref(struct xr_values *values);
void xr_values_unref(struct xr_values *values);
bool xr_values_equal(const struct xr_values *a, const struct xr_values *b);

/* Lists the arguments and then the result, or nothing for NULL. Those that the call lacks, such as
 * the result of a call that never returned, are XR_VALUE_UNAVAILABLE. */
void xr_values_decode(const struct xr_values *values, struct xr_value_list *list);

/* Copies the tail of a note into *values, which is made if it is NULL. Ignores a second tail for a
 * side, and one of another signature, as after `xrayctl on` changed it during the call. */
void xr_values_store(struct xr_values **values, const struct xr_signature *signature,
		     enum xr_value_side side, const void *tail, size_t tail_bytes);

/* Private to this folder. *signatures is a process's table, which is made if it is NULL. */
void xr_signatures_add(GHashTable **signatures, const struct xr_note *note);
const struct xr_signature *xr_signatures_find(GHashTable *signatures, uint64_t number);

#endif
