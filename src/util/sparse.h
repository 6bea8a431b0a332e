/* sparse.h: an array indexed by function id. Ids can run to 2^28, of which few occur, so it is
 * backed by pages that the kernel supplies as they are written. Start from all zeroes. */
#ifndef XR_UTIL_SPARSE_H
#define XR_UTIL_SPARSE_H

#include <stddef.h>

struct xr_sparse {
	void *items;
	size_t size_bytes;
};

/* New bytes are zero. `items` may move. Like g_malloc(), it aborts when out of memory. */
void xr_sparse_grow(struct xr_sparse *sparse, size_t size_bytes);

/* Back to no items. */
void xr_sparse_clear(struct xr_sparse *sparse);

#endif
