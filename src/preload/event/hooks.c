#include "preload/event/hooks.h"

#include "common/bitmap.h"
#include "common/fdr.h"
#include "preload/event/emit.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <sys/mman.h>

enum {
	MOST_MODULES = 256
};

/* One module's text. It and its bitmap belong to one entry of the module table for ever: when the
 * module is loaded again, only `start` changes. */
struct text_range {
	_Atomic uint64_t start; /* UNLOADED matches no address */
	uint32_t size;
	uint32_t first_id;
	const uint8_t *muted;
};

#define UNLOADED (UINT64_C(1) << 63)

static struct text_range ranges[MOST_MODULES];
static _Atomic uint32_t range_count;

static struct text_range *range_of(const struct xr_module_entry *module)
{
	struct text_range *range = ranges;

	while (range < ranges + range_count && range->first_id != module->first_id)
		range++;
	return range;
}

int xr_hooks_add(struct xr_module_entry *module)
{
	struct text_range *range = range_of(module);

	if (range == ranges + MOST_MODULES)
		return -ENOBUFS;
	if (range == ranges + range_count) {
		long muted = xr_sys(mmap, 0, xr_bitmap_bytes(module->ids), PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (muted < 0)
			return (int)muted;
		*range = (struct text_range){ UNLOADED, module->ids, module->first_id,
					      (uint8_t *)muted };
		/* Release: the range. Pairs with the load in record(). */
		atomic_fetch_add_explicit(&range_count, 1, memory_order_release);
	}
	module->island = (uintptr_t)range->muted;
	/* Relaxed: no thread runs the module's code until the dynamic linker lets it. */
	atomic_store_explicit(&range->start, module->bias + module->text_start,
			      memory_order_relaxed);
	return 0;
}

void xr_hooks_remove(const struct xr_module_entry *module)
{
	atomic_store_explicit(&range_of(module)->start, UNLOADED, memory_order_relaxed);
}

static inline void record(const void *function, enum xr_fdr_function_kind kind,
			  const void *callers_stack)
{
	uint32_t count = atomic_load_explicit(&range_count, memory_order_acquire);

	for (struct text_range *range = ranges; range < ranges + count; range++) {
		uint64_t offset = (uintptr_t)function -
				  atomic_load_explicit(&range->start, memory_order_relaxed);

		if (offset >= range->size)
			continue;
		if (!xr_bit(range->muted, offset))
			xr_emit(xr_fdr_word(range->first_id + (uint32_t)offset, kind), 0, NULL,
				xr_sp((uintptr_t)callers_stack));
		return;
	}
}

XR_EXPORT void __cyg_profile_func_enter(void *function, void *caller);
XR_EXPORT void __cyg_profile_func_exit(void *function, void *caller);

void __cyg_profile_func_enter(void *function, void *caller)
{
	(void)caller;
	record(function, XR_FDR_ENTER, __builtin_dwarf_cfa());
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	(void)caller;
	record(function, XR_FDR_EXIT, __builtin_dwarf_cfa());
}
