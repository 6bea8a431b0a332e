/* histogram.h: the distribution of one function's durations, in bounded memory.
 * A histogram stores every value, and is exact, until a memory budget that many histograms share
 * runs out. After that, a large one counts values in buckets, and its percentiles are within 1%.
 * The count, sum, minimum and maximum are always exact. An empty histogram is all zeroes. */
#ifndef XR_UTIL_HISTOGRAM_H
#define XR_UTIL_HISTOGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	XR_HISTOGRAM_BUDGET = 1 << 20, /* the usual initial budget, in values */
	XR_HISTOGRAM_STEP_BITS = 6,    /* 64 buckets to each power of two */
};

struct xr_histogram {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;

	/* Private. A profile has thousands of histograms, so their cells are as small as can be. */
	uint32_t first_bucket;
	uint32_t buckets; /* 0 while it is exact */
	union {
		/* While it is exact. */
		struct {
			void *values; /* uint32_t, or uint64_t if `max` needs that */
			uint32_t room;
			bool sorted;
		};
		/* A bucket's count is its cell, plus what has been moved from there to `overflow`.
		 */
		struct {
			uint8_t *cells;			     /* from `first_bucket` on */
			struct xr_bucket_overflow *overflow; /* may be NULL */
		};
	};
};

static inline uint32_t xr_histogram_bucket(uint64_t value)
{
	unsigned shift = 63 - XR_HISTOGRAM_STEP_BITS -
			 (unsigned)__builtin_clzll(value | 1U << XR_HISTOGRAM_STEP_BITS);

	return (shift << XR_HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

/* The slow path of xr_histogram_add(). */
void xr_histogram_store(struct xr_histogram *histogram, uint64_t value, size_t *budget);

/* Updates only the count, sum, minimum and maximum. Use it instead of xr_histogram_add() when no
 * percentile is needed: they will all be 0. */
static inline void xr_histogram_tally(struct xr_histogram *histogram, uint64_t value)
{
	histogram->min = value < histogram->min || !histogram->count ? value : histogram->min;
	histogram->max = value > histogram->max ? value : histogram->max;
	histogram->count++;
	histogram->sum += value;
}

/* Adds the value, unless that needs the slow path, as the first one does. Returns whether it did.
 */
static inline bool xr_histogram_try_add(struct xr_histogram *histogram, uint64_t value)
{
	uint32_t cell = xr_histogram_bucket(value) - histogram->first_bucket;

	if (cell < histogram->buckets) {
		if (__builtin_expect(histogram->cells[cell] == UINT8_MAX, 0))
			return false;
		histogram->cells[cell]++;
	} else if (!histogram->buckets && histogram->count < histogram->room &&
		   (value | histogram->max) <= UINT32_MAX) {
		((uint32_t *)histogram->values)[histogram->count] = (uint32_t)value;
		histogram->sorted = false;
	} else {
		return false;
	}
	if (__builtin_expect(value < histogram->min || value > histogram->max, 0)) {
		xr_histogram_tally(histogram, value);
	} else {
		histogram->count++;
		histogram->sum += value;
	}
	return true;
}

static inline void xr_histogram_add(struct xr_histogram *histogram, uint64_t value, size_t *budget)
{
	if (xr_histogram_try_add(histogram, value))
		return;
	xr_histogram_store(histogram, value, budget);
	xr_histogram_tally(histogram, value);
}

/* From now on, counts the values in buckets. An empty histogram is left as it is. */
void xr_histogram_use_buckets(struct xr_histogram *histogram);

/* Adds all the values of another histogram, on no budget. It stays exact if both are. */
void xr_histogram_merge(struct xr_histogram *histogram, const struct xr_histogram *other);

void xr_histogram_fini(struct xr_histogram *histogram);

static inline bool xr_histogram_is_exact(const struct xr_histogram *histogram)
{
	return histogram->buckets == 0;
}

/* Element floor(count * percent / 100) of the sorted values, as llvm-xray has it; 0 if empty. */
uint64_t xr_histogram_percentile(struct xr_histogram *histogram, unsigned percent);

/* Iterates over the values in ascending order, with how often each occurred. Start *position at 0.
 */
bool xr_histogram_next(struct xr_histogram *histogram, size_t *position, uint64_t *value,
		       uint64_t *count);

#endif
