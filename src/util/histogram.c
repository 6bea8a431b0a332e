#include "util/histogram.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum {
	STEPS = 1 << XR_HISTOGRAM_STEP_BITS,
	FIRST_ROOM = 4,
	FREE_ROOM = 256, /* so few values take no more memory than buckets do */
};

static inline void count_in_bucket(struct xr_histogram *histogram, uint32_t bucket, uint64_t count)
{
	if (bucket - histogram->first_bucket >= histogram->buckets) {
		uint32_t old_first = histogram->buckets ? histogram->first_bucket : bucket;
		uint32_t first = MIN(old_first, bucket) / STEPS * STEPS;
		uint32_t end = MAX(old_first + histogram->buckets, (bucket / STEPS + 1) * STEPS);
		uint64_t *cells = g_new0(uint64_t, end - first);

		if (histogram->buckets)
			memcpy(cells + (old_first - first), histogram->cells,
			       histogram->buckets * sizeof(*cells));
		g_free(histogram->cells);
		histogram->cells = cells;
		histogram->first_bucket = first;
		histogram->buckets = end - first;
	}
	histogram->cells[bucket - histogram->first_bucket] += count;
}

void xr_histogram_use_buckets(struct xr_histogram *histogram)
{
	if (histogram->buckets)
		return;

	g_autofree uint64_t *values = g_steal_pointer(&histogram->cells);

	histogram->room = 0;
	for (uint64_t i = 0; i < histogram->count; i++)
		count_in_bucket(histogram, xr_histogram_bucket(values[i]), 1);
}

static void make_room(struct xr_histogram *histogram, size_t *budget)
{
	size_t cost = histogram->room < FREE_ROOM ? 0 : histogram->room;

	if (cost <= *budget) {
		*budget -= cost;
		histogram->room = MAX(2 * histogram->room, FIRST_ROOM);
		histogram->cells = g_renew(uint64_t, histogram->cells, histogram->room);
	} else {
		xr_histogram_use_buckets(histogram);
	}
}

void xr_histogram_store(struct xr_histogram *histogram, uint64_t value, size_t *budget)
{
	if (!histogram->buckets && histogram->count == histogram->room)
		make_room(histogram, budget);
	if (histogram->buckets)
		count_in_bucket(histogram, xr_histogram_bucket(value), 1);
	else
		histogram->cells[histogram->count] = value;
	histogram->sorted = false;
}

void xr_histogram_merge(struct xr_histogram *histogram, const struct xr_histogram *other)
{
	size_t no_budget = SIZE_MAX;

	if (!other->buckets) {
		for (uint64_t i = 0; i < other->count; i++)
			xr_histogram_add(histogram, other->cells[i], &no_budget);
		return;
	}
	xr_histogram_use_buckets(histogram);
	for (uint32_t i = 0; i < other->buckets; i++)
		count_in_bucket(histogram, other->first_bucket + i, other->cells[i]);
	histogram->min = histogram->count ? MIN(histogram->min, other->min) : other->min;
	histogram->max = MAX(histogram->max, other->max);
	histogram->count += other->count;
	histogram->sum += other->sum;
}

void xr_histogram_fini(struct xr_histogram *histogram)
{
	g_free(histogram->cells);
}

static uint64_t middle_of(uint32_t bucket)
{
	if (bucket < 2 * STEPS)
		return bucket;

	unsigned shift = bucket / STEPS - 1;

	return (uint64_t)(2 * (bucket % STEPS + STEPS) + 1) << (shift - 1);
}

/* A radix sort over the bytes in use: qsort() would take longer than reading the trace does. */
static void sort_values(struct xr_histogram *histogram)
{
	uint64_t *from = histogram->cells, *to = g_new(uint64_t, histogram->room);

	for (unsigned shift = 0; shift < 64 && histogram->max >> shift; shift += 8) {
		uint32_t starts[UINT8_MAX + 2] = { 0 };
		uint64_t *filled = to;

		for (uint64_t i = 0; i < histogram->count; i++)
			starts[(uint8_t)(from[i] >> shift) + 1]++;
		for (unsigned digit = 1; digit <= UINT8_MAX; digit++)
			starts[digit] += starts[digit - 1];
		for (uint64_t i = 0; i < histogram->count; i++)
			to[starts[(uint8_t)(from[i] >> shift)]++] = from[i];
		to = from;
		from = filled;
	}
	g_free(to);
	histogram->cells = from;
	histogram->sorted = true;
}

bool xr_histogram_next(struct xr_histogram *histogram, size_t *position, uint64_t *value,
		       uint64_t *count)
{
	if (xr_histogram_is_exact(histogram)) {
		if (*position >= histogram->count)
			return false;
		if (!histogram->sorted)
			sort_values(histogram);
		*value = histogram->cells[*position];
		for (*count = 0;
		     *position < histogram->count && histogram->cells[*position] == *value;
		     ++*position)
			++*count;
		return true;
	}
	while (*position < histogram->buckets && !histogram->cells[*position])
		++*position;
	if (*position >= histogram->buckets)
		return false;

	uint64_t middle = middle_of(histogram->first_bucket + (uint32_t)*position);

	*value = CLAMP(middle, histogram->min, histogram->max);
	*count = histogram->cells[(*position)++];
	return true;
}

uint64_t xr_histogram_percentile(struct xr_histogram *histogram, unsigned percent)
{
	uint64_t rank = histogram->count * percent / 100, value = 0, count = 0;

	if (!histogram->cells)
		return 0;
	if (rank + 1 >= histogram->count)
		return histogram->max;
	for (size_t position = 0;
	     xr_histogram_next(histogram, &position, &value, &count) && rank >= count;)
		rank -= count;
	return value;
}
