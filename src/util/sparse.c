#include "util/sparse.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>

/* Clearing this much takes less time than making a mapping, touching it and removing it. */
enum {
	MOST_HEAP_BYTES = 64 << 10
};

static void *checked(void *mapping, size_t size_bytes)
{
	if (mapping == MAP_FAILED)
		g_error("cannot map %zu bytes: %s", size_bytes, g_strerror(errno));
	return mapping;
}

static void *allocate(size_t size_bytes)
{
	if (size_bytes <= MOST_HEAP_BYTES)
		return g_malloc0(size_bytes);
	return checked(mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
		       size_bytes);
}

void xr_sparse_grow(struct xr_sparse *sparse, size_t size_bytes)
{
	struct xr_sparse old = *sparse;

	if (size_bytes <= old.size_bytes)
		return;
	sparse->size_bytes = size_bytes;
	if (old.size_bytes > MOST_HEAP_BYTES) {
		sparse->items = checked(
			mremap(old.items, old.size_bytes, size_bytes, MREMAP_MAYMOVE), size_bytes);
		return;
	}
	sparse->items = allocate(size_bytes);
	if (old.items)
		memcpy(sparse->items, old.items, old.size_bytes);
	g_free(old.items);
}

void xr_sparse_clear(struct xr_sparse *sparse)
{
	if (sparse->size_bytes > MOST_HEAP_BYTES)
		munmap(sparse->items, sparse->size_bytes);
	else
		g_free(sparse->items);
	*sparse = (struct xr_sparse){ 0 };
}
