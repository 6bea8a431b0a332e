/* followers.h: runs one visitor many times over in a single pass, once for each of several
 * functions. Each run, a follower, sees the calls of its function and, where it asks for them, all
 * that happens inside those calls. Each follower has its own `user` in every call. */
#ifndef XR_ANALYSIS_FOLLOWERS_H
#define XR_ANALYSIS_FOLLOWERS_H

#include "trace/calls.h"

struct xr_follower {
	const struct xr_function *function; /* no two followers have the same */
	void *data;			    /* for the visitor's callbacks */
};

struct xr_followers {
	const struct xr_follower *list;
	unsigned count;

	/* It must have `enter`, `exit`, `stray_exit` and `marker`, and may have `after_tail`. */
	const struct xr_call_visitor *visitor;

	/* Asked after the `enter` of a call of the follower's function. */
	bool (*looks_inside)(void *data, const struct xr_thread *thread);
};

bool xr_followers_read(const struct xr_followers *followers, struct xr_trace *trace,
		       GError **error);

#endif
