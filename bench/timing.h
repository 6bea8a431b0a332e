/* timing.h: what the programs that time batches of calls share. */
#ifndef XR_BENCH_TIMING_H
#define XR_BENCH_TIMING_H

#include <stdlib.h>
#include <time.h>

#define UNTRACED __attribute__((xray_never_instrument))

UNTRACED static inline double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

UNTRACED static inline int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

UNTRACED static inline double median(double *samples, long count)
{
	qsort(samples, count, sizeof(*samples), compare);
	return samples[count / 2];
}

#endif
