/* Preloaded into a collector, it makes the system's clocks advance in steps of STEP_NS. */
#include <dlfcn.h>
#include <time.h>

#ifndef STEP_NS
#define STEP_NS 10000
#endif

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
	static int (*real_clock_gettime)(clockid_t, struct timespec *);

	if (!real_clock_gettime)
		real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");

	int result = real_clock_gettime(clock, now);

	now->tv_nsec -= now->tv_nsec % STEP_NS;
	return result;
}
