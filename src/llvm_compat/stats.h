/* stats.h: the statistics that llvm-xray computes from the durations of a set of calls. */
#ifndef XR_LLVM_COMPAT_STATS_H
#define XR_LLVM_COMPAT_STATS_H

#include "trace/calls.h"
#include "util/histogram.h"

/* In the order of the columns of `account`. */
enum xr_llvm_stat {
	XR_STAT_NONE,
	XR_STAT_COUNT,
	XR_STAT_MIN,
	XR_STAT_MEDIAN,
	XR_STAT_90P,
	XR_STAT_99P,
	XR_STAT_MAX,
	XR_STAT_SUM,
	XR_STATS,
};

/* llvm-xray does not count the duration of a call that has one of the returned flags. */
static inline uint32_t xr_llvm_uncounted(bool deduce_sibling_calls)
{
	return XR_CALL_PARTIAL & ~(deduce_sibling_calls ? XR_CALL_UNWOUND : 0);
}

/* Fills in `stats`. Times are in seconds, or in ticks if the trace gives no clock rate. */
static inline void xr_llvm_stats(const struct xr_trace *trace, struct xr_histogram *durations,
				 double stats[XR_STATS])
{
	double rate = trace->units_per_second ? (double)trace->units_per_second : 1;

	stats[XR_STAT_NONE] = 0;
	stats[XR_STAT_COUNT] = (double)durations->count;
	stats[XR_STAT_MIN] = (double)durations->min / rate;
	stats[XR_STAT_MEDIAN] = (double)xr_histogram_percentile(durations, 50) / rate;
	stats[XR_STAT_90P] = (double)xr_histogram_percentile(durations, 90) / rate;
	stats[XR_STAT_99P] = (double)xr_histogram_percentile(durations, 99) / rate;
	stats[XR_STAT_MAX] = (double)durations->max / rate;
	stats[XR_STAT_SUM] = (double)durations->sum / rate;
}

#endif
