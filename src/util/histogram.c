#include "util/histogram.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum {
	STEPS = 1 << XR_HISTOGRAM_STEP_BITS,
	FIRST_ROOM = 4,
	FREE_ROOM = 256, /* so few values take about as much memory as buckets do */
};

/* The larger part of the counts of some neighbouring buckets. Most buckets have none. */
struct xr_bucket_overflow {
	uint32_t first_bucket;
	uint32_t buckets;
	uint64_t counts[];
};

static size_t value_bytes(uint64_t max)
{
	return max > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* `max` is the largest that the array has to hold. */
static uint64_t value_at(const void *values, uint64_t max, size_t index)
{
	return max > UINT32_MAX ? ((const uint64_t *)values)[index]
				: ((const uint32_t *)values)[index];
}

static void set_value(void *values, uint64_t max, size_t index, uint64_t value)
{
	if (max > UINT32_MAX)
		((uint64_t *)values)[index] = value;
	else
		((uint32_t *)values)[index] = (uint32_t)value;
}

static uint8_t *cell_of(struct xr_histogram *histogram, uint32_t bucket)
{
	if (bucket - histogram->first_bucket >= histogram->buckets) {
		uint32_t old_first = histogram->buckets ? histogram->first_bucket : bucket;
		uint32_t first = MIN(old_first, bucket) / STEPS * STEPS;
		uint32_t end = MAX(old_first + histogram->buckets, (bucket / STEPS + 1) * STEPS);
		uint8_t *cells = g_malloc0(end - first);

		if (histogram->buckets)
			memcpy(cells + (old_first - first), histogram->cells, histogram->buckets);
		else
			histogram->overflow = NULL;
		g_free(histogram->cells);
		histogram->cells = cells;
		histogram->first_bucket = first;
		histogram->buckets = end - first;
	}
	return &histogram->cells[bucket - histogram->first_bucket];
}

static uint64_t *overflow_of(struct xr_histogram *histogram, uint32_t bucket)
{
	struct xr_bucket_overflow *old = histogram->overflow;

	if (old && bucket - old->first_bucket < old->buckets)
		return &old->counts[bucket - old->first_bucket];

	const uint32_t first = old ? MIN(old->first_bucket, bucket) : bucket;
	const uint32_t end = MAX(old ? old->first_bucket + old->buckets : 0, bucket + 1);
	struct xr_bucket_overflow *wider =
		g_malloc0(sizeof(*wider) + (end - first) * sizeof(*wider->counts));

	wider->first_bucket = first;
	wider->buckets = end - first;
	if (old)
		memcpy(wider->counts + (old->first_bucket - first), old->counts,
		       old->buckets * sizeof(*old->counts));
	g_free(old);
	histogram->overflow = wider;
	return &wider->counts[bucket - first];
}

static void count_in_bucket(struct xr_histogram *histogram, uint32_t bucket, uint64_t count)
{
	uint8_t *cell = cell_of(histogram, bucket);

	count += *cell;
	*cell = count > UINT8_MAX ? 0 : (uint8_t)count;
	if (count > UINT8_MAX)
		*overflow_of(histogram, bucket) += count;
}

static uint64_t count_of_cell(const struct xr_histogram *histogram, size_t cell)
{
	const struct xr_bucket_overflow *overflow = histogram->overflow;
	const size_t index = overflow ? histogram->first_bucket + cell - overflow->first_bucket : 0;

	return histogram->cells[cell] +
	       (overflow && index < overflow->buckets ? overflow->counts[index] : 0);
}

void xr_histogram_use_buckets(struct xr_histogram *histogram)
{
	if (histogram->buckets || !histogram->count)
		return;

	g_autofree void *values = histogram->values;

	histogram->cells = NULL;
	for (uint64_t i = 0; i < histogram->count; i++) {
		const uint32_t bucket = xr_histogram_bucket(value_at(values, histogram->max, i));
		const uint32_t cell = bucket - histogram->first_bucket;

		if (cell < histogram->buckets && histogram->cells[cell] < UINT8_MAX)
			histogram->cells[cell]++;
		else
			count_in_bucket(histogram, bucket, 1);
	}
}

static void make_room(struct xr_histogram *histogram, size_t *budget)
{
	size_t cost = histogram->room < FREE_ROOM ? 0 : histogram->room;

	if (cost <= *budget) {
		*budget -= cost;
		histogram->room = MAX(2 * histogram->room, FIRST_ROOM);
		histogram->values = g_realloc_n(histogram->values, histogram->room,
						value_bytes(histogram->max));
	} else {
		xr_histogram_use_buckets(histogram);
	}
}

static void widen_values(struct xr_histogram *histogram)
{
	g_autofree uint32_t *narrow = histogram->values;
	uint64_t *wide = histogram->values = g_new(uint64_t, histogram->room);

	for (uint64_t i = 0; i < histogram->count; i++)
		wide[i] = narrow[i];
}

void xr_histogram_store(struct xr_histogram *histogram, uint64_t value, size_t *budget)
{
	if (!histogram->buckets && histogram->count == histogram->room)
		make_room(histogram, budget);
	if (histogram->buckets) {
		count_in_bucket(histogram, xr_histogram_bucket(value), 1);
		return;
	}
	if (value_bytes(value) > value_bytes(histogram->max))
		widen_values(histogram);
	set_value(histogram->values, MAX(value, histogram->max), histogram->count, value);
	histogram->sorted = false;
}

void xr_histogram_merge(struct xr_histogram *histogram, const struct xr_histogram *other)
{
	size_t no_budget = SIZE_MAX;

	if (!other->buckets) {
		for (uint64_t i = 0; i < other->count; i++)
			xr_histogram_add(histogram, value_at(other->values, other->max, i),
					 &no_budget);
		return;
	}
	xr_histogram_use_buckets(histogram);
	for (uint32_t i = 0; i < other->buckets; i++)
		count_in_bucket(histogram, other->first_bucket + i, count_of_cell(other, i));
	histogram->min = histogram->count ? MIN(histogram->min, other->min) : other->min;
	histogram->max = MAX(histogram->max, other->max);
	histogram->count += other->count;
	histogram->sum += other->sum;
}

void xr_histogram_fini(struct xr_histogram *histogram)
{
	if (histogram->buckets) {
		g_free(histogram->cells);
		g_free(histogram->overflow);
	} else {
		g_free(histogram->values);
	}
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
	const uint64_t max = histogram->max;
	void *from = histogram->values, *to = g_malloc_n(histogram->room, value_bytes(max));

	for (unsigned shift = 0; shift < 64 && max >> shift; shift += 8) {
		uint32_t starts[UINT8_MAX + 2] = { 0 };
		void *filled = to;

		for (uint64_t i = 0; i < histogram->count; i++)
			starts[(uint8_t)(value_at(from, max, i) >> shift) + 1]++;
		for (unsigned digit = 1; digit <= UINT8_MAX; digit++)
			starts[digit] += starts[digit - 1];
		for (uint64_t i = 0; i < histogram->count; i++) {
			const uint64_t value = value_at(from, max, i);

			set_value(to, max, starts[(uint8_t)(value >> shift)]++, value);
		}
		to = from;
		from = filled;
	}
	g_free(to);
	histogram->values = from;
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
		*value = value_at(histogram->values, histogram->max, *position);
		for (*count = 0; *position < histogram->count &&
				 value_at(histogram->values, histogram->max, *position) == *value;
		     ++*position)
			++*count;
		return true;
	}
	while (*position < histogram->buckets && !count_of_cell(histogram, *position))
		++*position;
	if (*position >= histogram->buckets)
		return false;

	uint64_t middle = middle_of(histogram->first_bucket + (uint32_t)*position);

	*value = CLAMP(middle, histogram->min, histogram->max);
	*count = count_of_cell(histogram, (*position)++);
	return true;
}

uint64_t xr_histogram_percentile(struct xr_histogram *histogram, unsigned percent)
{
	uint64_t rank = histogram->count * percent / 100, value = 0, count = 0;

	if (!histogram->buckets && !histogram->values)
		return 0;
	if (rank + 1 >= histogram->count)
		return histogram->max;
	for (size_t position = 0;
	     xr_histogram_next(histogram, &position, &value, &count) && rank >= count;)
		rank -= count;
	return value;
}
