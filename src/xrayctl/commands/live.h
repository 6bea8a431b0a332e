/* live.h: helpers for the commands that act on running processes: finding a process by its id,
 * visiting all traced processes, and passing options on. Each function returns an enum xr_exit, and
 * has already printed any error. */
#ifndef XR_XRAYCTL_COMMANDS_LIVE_H
#define XR_XRAYCTL_COMMANDS_LIVE_H

#include "tracee/client.h"

/* Opens the process that the command's one argument names. */
int xr_live_open(struct xr_client *client, int argc, char **argv);
void xr_live_close(struct xr_client *client);

/* Calls `visit` for each segment that we may open. One that fails does not stop the others. A
 * damaged one is reported, and counts as having given `damage_status`. */
int xr_live_each(int (*visit)(struct xr_client *client, void *user), void *user, int damage_status);

/* Checks the option, and appends key="value" to `words`, a string in the syntax of XRAYD_OPTIONS.
 * An @file is given its full path. */
int xr_live_add_option(GString *words, const char *key, const char *value);

#endif
