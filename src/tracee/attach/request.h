/* request.h: which process to attach to, and how the library is to start there. */
#ifndef XR_TRACEE_ATTACH_REQUEST_H
#define XR_TRACEE_ATTACH_REQUEST_H

#include "common/install.h"

#include <stdint.h>

/* The next step, for a process that we cannot attach to. */
#define XR_PRELOAD_INSTEAD "start it with LD_PRELOAD=" XR_LIBRARY " instead"

struct xr_attach_request {
	uint32_t pid;
	uint64_t collector;  /* for the segment's name; 0 is an xrayd */
	uint64_t run;	     /* the reading commands take the traces of one run together */
	const char *library; /* absolute paths, as the process sees them */
	const char *dir;
	const char *options; /* in place of its XRAYD_OPTIONS */
};

#endif
