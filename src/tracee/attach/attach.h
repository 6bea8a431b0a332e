/* attach.h: loads the library into a running process that has sleds. It pauses one thread, finds a
 * moment when that thread can safely call dlopen, and has it do so. The library starts dormant.
 * docs/attaching.md explains why that is safe. */
#ifndef XR_TRACEE_ATTACH_ATTACH_H
#define XR_TRACEE_ATTACH_ATTACH_H

#include "tracee/attach/request.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_attach_result {
	bool had_library;  /* and lacked only a segment, as a child of an attached process does */
	int tid;	   /* of the thread that loaded it */
	uint64_t pause_ns; /* the longest for which we kept a thread from its work */
};

/* Returns 0 once the process has a segment, or -errno with the cause and the next step. -ENODATA
 * means that it has no sleds. It takes at most a few seconds, and leaves no thread of ours. */
int xr_attach(const struct xr_attach_request *request, struct xr_attach_result *result,
	      GError **error);

#endif
