/* capture.h: turns requests (request.h) for one function's values into the plan that the program
 * runs, and into the descriptions by which the worker interprets what the plan fetches. */
#ifndef XR_SYMBOLS_VALUES_CAPTURE_H
#define XR_SYMBOLS_VALUES_CAPTURE_H

#include "symbols/values/parameters.h"
#include "symbols/values/request.h"

enum {
	XR_NO_FETCH = -1,
};

struct xr_captured_value {
	char *name;
	char *type;
	enum xr_value_kind kind;
	uint32_t size_bytes;
	/* Its fetch, or XR_NO_FETCH if it is unavailable. The arguments and the result each count
	 * their fetches from 0. */
	int fetch;
	unsigned shift; /* these two say which bits of the fetched number it has */
	unsigned bits;
	GArray *enumerators;	   /* uint64_t; NULL unless it is an enum */
	GString *enumerator_names; /* each with its NUL */
};

/* The arguments, or the result. */
struct xr_captured_list {
	GArray *values;	 /* struct xr_captured_value */
	GArray *fetches; /* struct xr_fetch */
};

struct xr_capture {
	struct xr_captured_list arguments;
	struct xr_captured_list result;
	struct xr_plan plan; /* set by xr_capture_finish() */
};

struct xr_capture *xr_capture_new(void);
void xr_capture_free(void *capture);

/* Adds the requested values. `prototype` is NULL without debug information. If a value does not
 * exist, this adds it as unavailable, goes on with the others, and returns false with the first
 * message. */
bool xr_capture_add(struct xr_capture *capture, const struct xr_prototype *prototype,
		    const struct xr_capture_request *request, GError **error);

/* Adds the result, unless a request has named a part of it, and makes the plan. */
void xr_capture_finish(struct xr_capture *capture, const struct xr_prototype *prototype,
		       uint32_t id, enum xr_pointer_policy policy);

/* The number by which the trace refers to a plan's values: see common/value_note.h. */
static inline uint64_t xr_signature(uint32_t id, uint32_t hash)
{
	return (uint64_t)id << 32 | hash;
}

#endif
