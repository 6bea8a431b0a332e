#include "preload/loader/text.h"

#include "common/segment.h"
#include "preload/event/sys.h"
#include "preload/event/trampolines.h"
#include "preload/event/values.h"
#include "preload/loader/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define NOT_OPENED LONG_MIN

static int read_text(struct xr_code *code, uint64_t address, void *bytes, size_t size)
{
	(void)code;
	xr_copy(bytes, (const void *)address, size);
	return 0;
}

static int write_unprotected(const struct xr_target *target, uint64_t address, const void *bytes,
			     size_t size)
{
	int protection = xr_probe_code_protection(target);
	size_t skew = address % xr_page_bytes();
	long error = xr_sys(mprotect, address - skew, size + skew, protection | PROT_WRITE);

	if (error)
		return (int)error;
	xr_copy((void *)address, bytes, size);
	/* The instruction caches may not see the stores. After a write to /proc/self/mem, the
	 * kernel does this. */
	__builtin___clear_cache((char *)address, (char *)address + size);
	return (int)xr_sys(mprotect, address - skew, size + skew, protection);
}

/* /proc/self/mem works under a W^X policy, and mprotect after setuid or without /proc. */
static int write_text(struct xr_code *code, uint64_t address, const void *bytes, size_t size)
{
	struct xr_text *text = (struct xr_text *)code;

	if (text->fd == NOT_OPENED)
		text->fd = xr_sys(openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
	if (text->fd >= 0 && xr_sys(pwrite64, text->fd, bytes, size, address) == (long)size)
		return 0;
	return write_unprotected(text->target, address, bytes, size);
}

static int write_data(struct xr_code *code, uint64_t address, const void *bytes, size_t size)
{
	(void)code;
	xr_copy((void *)address, bytes, size);
	return 0;
}

struct xr_code xr_own_data = { .read = read_text, .write = write_data };

void xr_text_init(struct xr_text *text, const struct xr_target *target)
{
	*text = (struct xr_text){ { .read = read_text,
				    .write = target->is_hooked ? write_data : write_text },
				  target,
				  NOT_OPENED };
}

void xr_text_fini(struct xr_text *text)
{
	if (text->fd >= 0)
		xr_sys(close, text->fd);
}

bool xr_text_is_loaded(uint64_t address)
{
#if __GLIBC_PREREQ(2, 35)
	struct dl_find_object found;

	return _dl_find_object((void *)address, &found) == 0;
#else
	(void)address;
	return true;
#endif
}

static bool map_at(struct xr_target *target, uint64_t hint, size_t size)
{
	long island = xr_sys(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);

	if (island < 0)
		return false;
	if (island + (long)size - (long)(target->bias + target->text_start) < XR_ISLAND_REACH &&
	    (long)(target->bias + target->text_end) - island < XR_ISLAND_REACH) {
		target->island = (uint64_t)island;
		return true;
	}
	xr_sys(munmap, island, size);
	return false;
}

/* The kernel's own choice is near a library. An executable's island goes below it, where it is not
 * in the way of the heap, and above only as a last resort. */
static bool map_near(struct xr_target *target, size_t size)
{
	uint64_t start = (target->bias + target->text_start) / xr_page_bytes() * xr_page_bytes();

	if (map_at(target, 0, size))
		return true;
	for (uint64_t gap = size + xr_page_bytes(); gap < XR_ISLAND_REACH && gap < start;
	     gap *= 2) {
		if (map_at(target, start - gap, size))
			return true;
	}
	for (uint64_t gap = 1 << 30; gap > size; gap /= 2) {
		if (map_at(target, start + gap, size))
			return true;
	}
	return false;
}

size_t xr_island_map(struct xr_target *target)
{
	static const struct xr_trampolines trampolines = {
		.plain = {
			[XR_SLED_ENTRY] = xr_trampoline_entry,
			[XR_SLED_EXIT] = xr_trampoline_exit,
			[XR_SLED_TAIL] = xr_trampoline_tail,
			[XR_SLED_ENTRY_ARG] = xr_trampoline_entry_arg,
			[XR_SLED_CUSTOM_EVENT] = xr_trampoline_custom_event,
			[XR_SLED_TYPED_EVENT] = xr_trampoline_typed_event,
		},
		.capturing = {
			[XR_SLED_ENTRY] = xr_trampoline_capture_entry,
			[XR_SLED_EXIT] = xr_trampoline_capture_exit,
			[XR_SLED_TAIL] = xr_trampoline_capture_tail,
			[XR_SLED_ENTRY_ARG] = xr_trampoline_capture_entry_arg,
		},
		.conditional_tail = xr_trampoline_conditional_tail,
	};
	size_t size = (xr_island_bytes(&target->map) / xr_page_bytes() + 1) * xr_page_bytes();

	if (!map_near(target, size))
		return 0;
	xr_island_fill((struct xr_slot *)target->island, &target->map, target->first_id,
		       &trampolines);
	xr_sys(mprotect, target->island, size, PROT_READ);
	return size;
}
