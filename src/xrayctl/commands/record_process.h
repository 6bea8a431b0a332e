/* record_process.h: xrayctl record -p, which traces a process that is already running. */
#ifndef XR_XRAYCTL_COMMANDS_RECORD_PROCESS_H
#define XR_XRAYCTL_COMMANDS_RECORD_PROCESS_H

#include "collector/worker/settings.h"

/* Records for `for_ns`, or if that is 0 until a signal or the process's end. `words` are the
 * options, in the syntax of XRAYD_OPTIONS. Returns an enum xr_exit. */
int xr_record_process(struct xr_settings *settings, uint32_t pid, uint64_t for_ns,
		      const char *words);

#endif
