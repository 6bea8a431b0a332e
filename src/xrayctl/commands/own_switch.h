/* own_switch.h: switches a process with xrayctl's own rights, for when the kernel refuses its
 * worker access. The worker still notes the switch in the trace. It cannot switch tracing off after
 * `on --for`, so xrayctl keeps running and does that too. */
#ifndef XR_XRAYCTL_COMMANDS_OWN_SWITCH_H
#define XR_XRAYCTL_COMMANDS_OWN_SWITCH_H

#include "tracee/client.h"

#include <signal.h>

struct xr_switch_request {
	uint32_t flags; /* enum xr_request_flag */
	const char *words;
	uint64_t for_ns;
};

/* The switches that we have to undo. Start from all zeroes. */
struct xr_timed_switches {
	GArray *switches;
	uint64_t end_ns;  /* CLOCK_MONOTONIC */
	sigset_t endings; /* the signals that would end us; blocked since the first switch */
};

/* For a client that is locked, and whose worker has just refused the request with `refusal`.
 * Returns 0, or -errno with a message. With a time limit, it adds the switch to `timed`. */
int xr_own_switch(struct xr_client *client, const struct xr_switch_request *request,
		  const GError *refusal, struct xr_timed_switches *timed, GString *remarks,
		  GError **error);

/* If there are any, waits until the time is up or a signal comes. Then switches those processes
 * off, and the children that they have forked meanwhile, unless a later request has replaced ours.
 * Frees the list. Returns an enum xr_exit, and has printed any error. */
int xr_timed_switches_finish(struct xr_timed_switches *timed);

#endif
