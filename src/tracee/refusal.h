/* refusal.h: finds out why the kernel refuses us access to another process. */
#ifndef XR_TRACEE_REFUSAL_H
#define XR_TRACEE_REFUSAL_H

#include <stdint.h>

/* For EACCES or EPERM from ptrace or from /proc/PID. Checks the possible causes, and returns the
 * one that applies and the next step, as the end of a sentence to g_free(). */
char *xr_refusal_explain(uint32_t pid);

/* Only the cause, for a caller without CAP_SYS_PTRACE, where sudo would be no way round. */
const char *xr_refusal_obstacle(uint32_t pid);

#endif
