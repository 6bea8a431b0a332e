#include "util/sparse.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>

void xr_sparse_grow(struct xr_sparse *sparse, size_t size_bytes)
{
	if (size_bytes <= sparse->size_bytes)
		return;
	sparse->items = sparse->items ? mremap(sparse->items, sparse->size_bytes, size_bytes,
					       MREMAP_MAYMOVE)
				      : mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (sparse->items == MAP_FAILED)
		g_error("cannot map %zu bytes: %s", size_bytes, g_strerror(errno));
	sparse->size_bytes = size_bytes;
}

void xr_sparse_clear(struct xr_sparse *sparse)
{
	if (sparse->items)
		munmap(sparse->items, sparse->size_bytes);
	*sparse = (struct xr_sparse){ 0 };
}
