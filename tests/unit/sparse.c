#include "util/sparse.h"

#include "suite.h"

#include <stdint.h>

/* The sizes pass from the heap to a mapping. */
START_TEST(growing_keeps_the_old_bytes_and_adds_zeroes)
{
	struct xr_sparse sparse = { 0 };

	for (size_t size = 1; size <= 1 << 20; size *= 2) {
		size_t wrong = 0;

		xr_sparse_grow(&sparse, size);

		uint8_t *bytes = sparse.items;

		for (size_t i = 0; i < size; i++) {
			wrong += bytes[i] != (i < size / 2 ? i % 255 + 1 : 0);
			bytes[i] = (uint8_t)(i % 255 + 1);
		}
		ck_assert_uint_eq(wrong, 0);
	}
	xr_sparse_clear(&sparse);
	ck_assert_uint_eq(sparse.size_bytes, 0);
}
END_TEST

XR_SUITE(sparse, growing_keeps_the_old_bytes_and_adds_zeroes)
