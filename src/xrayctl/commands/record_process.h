/* record_process.h: xrayctl record -p, which traces processes that are already running. */
#ifndef XR_XRAYCTL_COMMANDS_RECORD_PROCESS_H
#define XR_XRAYCTL_COMMANDS_RECORD_PROCESS_H

#include "collector/worker/settings.h"

struct xr_record_targets {
	char **pids; /* as given to -p, which takes lists such as 12,34 */
	gboolean with_children;
	uint64_t for_ns; /* 0 is until a signal comes or the processes end */
};

/* `words` are the options, in the syntax of XRAYD_OPTIONS. Returns an enum xr_exit. */
int xr_record_processes(const struct xr_record_targets *targets, struct xr_settings *settings,
			const char *words);

#endif
