/* probe.h: asks the processor what it has. Each processor implements it in its own folder. */
#ifndef XR_PRELOAD_LOADER_PROBE_H
#define XR_PRELOAD_LOADER_PROBE_H

#include "patcher/patch.h"

/* The name of clock_gettime() in the vDSO. */
extern const char xr_vdso_clock_name[];

/* Fills in xr_cpu, and whatever else the trampolines need. xr_config.rseq_offset is set by then. */
void xr_probe_cpu(void);

/* Whether the time stamp counter runs at one rate on all CPUs and in all power states.
 * `clocksource` is the line that names the kernel's own clock. */
bool xr_probe_counter(const char *clocksource);

/* The protection that the dynamic linker has given the target's code, for mprotect(). */
int xr_probe_code_protection(const struct xr_target *target);

#endif
