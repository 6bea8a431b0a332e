#include "suite.h"

#include "util/paged_array.h"

#include <stdlib.h>

enum {
	RECORDS = 150000, /* of each array: more than a page file keeps in memory */
	ARRAYS = 2,
	REPEATS = 3, /* of each key */
	LOW_WORDS = 1000,
};

struct keyed_record {
	uint64_t key[2];
	uint64_t value;
};

/* The low words are even, so that there are keys between the records. */
static struct keyed_record record_at(uint64_t index, unsigned array)
{
	return (struct keyed_record){ { index / REPEATS / LOW_WORDS,
					index / REPEATS % LOW_WORDS * 2 },
				      index * ARRAYS + array };
}

static void expect_record(struct xr_paged_array *const *arrays, unsigned array, uint64_t index)
{
	struct keyed_record found = XR_PAGED_AT(arrays[array], struct keyed_record, index);
	const struct keyed_record added = record_at(index, array);
	const uint64_t first = index - index % REPEATS;

	ck_assert_uint_eq(found.value, added.value + 1);
	ck_assert_mem_eq(found.key, added.key, sizeof(added.key));
	ck_assert_uint_eq(xr_paged_array_count_below(arrays[array], found.key), first);
	found.key[1]++;
	ck_assert_uint_eq(xr_paged_array_count_below(arrays[array], found.key),
			  MIN(first + REPEATS, xr_paged_array_length(arrays[array])));
}

static void fill_and_search(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct xr_page_file *file = xr_page_file_new();
	struct xr_paged_array *arrays[ARRAYS];

	for (unsigned array = 0; array < ARRAYS; array++)
		arrays[array] = xr_paged_array_new(file, sizeof(struct keyed_record), 2);
	for (int index = 0; index < RECORDS; index++)
		for (unsigned array = 0; array < ARRAYS; array++) {
			const struct keyed_record record = record_at((uint64_t)index, array);

			xr_paged_array_add(arrays[array], &record);
			((struct keyed_record *)xr_paged_array_last(arrays[array]))->value++;
			if (index < 300 || index % 97 == 0)
				expect_record(arrays, array,
					      (uint64_t)g_rand_int_range(random, 0, index + 1));
		}
	for (unsigned array = 0; array < ARRAYS; array++) {
		ck_assert_uint_eq(xr_paged_array_length(arrays[array]), RECORDS);
		for (uint64_t index = RECORDS - 500; index < RECORDS; index++)
			expect_record(arrays, array, index);
		xr_paged_array_free(arrays[array]);
	}
	xr_page_file_free(file);
}

START_TEST(records_come_back_by_index_and_by_key)
{
	fill_and_search();
}
END_TEST

START_TEST(records_stay_in_memory_without_a_temporary_file)
{
	g_autofree char *folder = g_strdup(getenv("TMPDIR"));

	setenv("TMPDIR", "/dev/null/absent", 1);
	fill_and_search();
	if (folder)
		setenv("TMPDIR", folder, 1);
	else
		unsetenv("TMPDIR");
}
END_TEST

XR_SUITE(paged_array, records_come_back_by_index_and_by_key,
	 records_stay_in_memory_without_a_temporary_file)
