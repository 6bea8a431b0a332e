/* cores.h: how many threads can run at once. */
#ifndef XR_UTIL_CORES_H
#define XR_UTIL_CORES_H

#include <glib.h>
#include <sched.h>

/* The CPUs in the process's affinity mask, which GLib before 2.80 ignores. */
static inline unsigned xr_cores(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
								    : g_get_num_processors();
}

#endif
