/* live.h: helpers for the commands that act on running processes: finding a process by its id,
 * visiting all traced processes, and passing options on. An int result is an enum xr_exit, and
 * any error has been printed already. */
#ifndef XR_XRAYCTL_COMMANDS_LIVE_H
#define XR_XRAYCTL_COMMANDS_LIVE_H

#include "tracee/client.h"

/* Returns false after printing a usage error. */
bool xr_live_parse_pid(const char *text, uint32_t *pid);

/* Opens the process that the command's one argument names. */
int xr_live_open(struct xr_client *client, int argc, char **argv);
void xr_live_close(struct xr_client *client);

/* Prints how many of its functions are traced. It unlocks the client first, as printing can block.
 */
void xr_live_print_state(struct xr_client *client);

/* Calls `visit` for each segment that we may open. One that fails does not stop the others. A
 * damaged one is reported, and counts as having given `damage_status`. */
int xr_live_each(int (*visit)(struct xr_client *client, void *user), void *user, int damage_status);

/* Checks the option, and appends key="value" to `words`, a string in the syntax of XRAYD_OPTIONS.
 * An @file is given its full path. */
int xr_live_add_option(GString *words, const char *key, const char *value);

#endif
