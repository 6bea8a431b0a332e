/* attaching.h: opens a running process for `on` and `record -p`, and first loads the library into
 * it if it has none. Each function returns an enum xr_exit, and has already printed any error. */
#ifndef XR_XRAYCTL_COMMANDS_ATTACHING_H
#define XR_XRAYCTL_COMMANDS_ATTACHING_H

#include "tracee/client.h"

/* For `record -p`, which is the collector `collector`. `words` are its options, of which the
 * library gets those that cannot change later. Close the client with xr_live_close(). */
int xr_attaching_open(struct xr_client *client, uint32_t pid, uint64_t collector,
		      const char *words);

/* For `on`. A process that we attach to, now or earlier, goes to an xrayd if one runs. Otherwise
 * this starts a private collector for it, which writes to ./xray.data. */
int xr_attaching_open_with_collector(struct xr_client *client, uint32_t pid);

#endif
