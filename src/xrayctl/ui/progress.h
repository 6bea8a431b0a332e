/* progress.h: a progress bar for reading long traces. It appears on stderr, if that is a terminal,
 * once a command has run for a second. */
#ifndef XR_XRAYCTL_UI_PROGRESS_H
#define XR_XRAYCTL_UI_PROGRESS_H

#include <stdint.h>

/* Cheap to call often. done == total takes the bar away, and so do Ctrl-C and a closed pipe. */
void xr_progress_show(uint64_t done, uint64_t total);

/* For a command that prints on stdout as it reads: no bar if that is the terminal too. */
void xr_progress_yield_to_stdout(void);

#endif
