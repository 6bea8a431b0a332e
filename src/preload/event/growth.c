#include "preload/event/growth.h"

#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <stddef.h>
#include <sys/mman.h>

static const struct xr_segment *const segment = &xr_process.segment;

static size_t block_offset(uint64_t index)
{
	return (size_t)(segment->data - (uint8_t *)segment->header) + index * XR_BLOCK_BYTES;
}

/* How many blocks the mapping with this number reaches. The first mapping is number 0. */
static uint64_t blocks_in(unsigned number)
{
	uint64_t blocks = (uint64_t)segment->base_blocks << number;

	return blocks < segment->block_count && number < XR_MORE_MAPPINGS ? blocks
									  : segment->block_count;
}

static uint8_t *mapping(unsigned number)
{
	/* Acquire: the system call that made it. Pairs with the exchange in add_mapping(). */
	return number ? atomic_load_explicit(&xr_process.more_mappings[number - 1],
					     memory_order_acquire)
		      : (uint8_t *)segment->header;
}

/* With an old size of 0, mremap() maps the same file again, and needs no descriptor. The new
 * mapping is left out of forks and core dumps as the first one is. */
static uint8_t *add_mapping(unsigned number)
{
	size_t size = block_offset(blocks_in(number));
	long start = xr_sys(mremap, segment->header, 0, size, MREMAP_MAYMOVE);
	uint8_t *winner = NULL;

	if (start < 0)
		return NULL;
	if (atomic_compare_exchange_strong(&xr_process.more_mappings[number - 1], &winner,
					   (uint8_t *)start))
		return (uint8_t *)start;
	xr_sys(munmap, start, size);
	return winner;
}

uint8_t *xr_growth_block_data(uint32_t index)
{
	unsigned number = 0;

	while (index >= blocks_in(number))
		number++;

	uint8_t *start = mapping(number);

	if (!start)
		start = add_mapping(number);
	return start ? start + block_offset(index) : NULL;
}

bool xr_growth_replace_mapping(uintptr_t address)
{
	for (unsigned number = 0; segment->size_bytes && number <= XR_MORE_MAPPINGS; number++) {
		uint8_t *start = mapping(number);
		size_t size = block_offset(blocks_in(number));

		if (!start || address - (uintptr_t)start >= size)
			continue;
		xr_selection_copy.magic = 0;
		atomic_store(&xr_process.truncated, true);
		return xr_sys(mmap, start, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) >= 0;
	}
	return false;
}
