/* sparse.h: a large array of which little is used, such as one indexed by function id (up to 2^28).
 * Unless it is short, it is an anonymous mapping, so only written pages take memory. An empty array
 * is all zeroes. */
#ifndef XR_UTIL_SPARSE_H
#define XR_UTIL_SPARSE_H

#include <stddef.h>

struct xr_sparse {
	void *items;
	size_t size_bytes;
};

/* New bytes are zero. `items` may move. Like g_malloc(), it aborts when out of memory. */
void xr_sparse_grow(struct xr_sparse *sparse, size_t size_bytes);

/* Frees the items, and leaves the array empty. */
void xr_sparse_clear(struct xr_sparse *sparse);

#endif
