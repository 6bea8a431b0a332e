/* switch.h: switches one process, as xrayctl on and off do. */
#ifndef XR_XRAYCTL_COMMANDS_SWITCH_H
#define XR_XRAYCTL_COMMANDS_SWITCH_H

#include "xrayctl/commands/own_switch.h"

/* Locks the client and asks its worker, or patches with our own rights if the kernel refuses the
 * worker. Returns 0, or -errno with a message. */
int xr_switch_client(struct xr_client *client, const struct xr_switch_request *request,
		     struct xr_timed_switches *timed, GString *remarks, GError **error);

#endif
