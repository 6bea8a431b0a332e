/* fake_process.h: sets the library's state up as startup does, with a segment in anonymous memory.
 * Check runs each test in a process of its own, so nothing needs to be undone. */
#ifndef XR_TESTS_FAKE_PROCESS_H
#define XR_TESTS_FAKE_PROCESS_H

#include "preload/event/state.h"
#include "preload/loader/module_table.h"

#include <check.h>
#include <string.h>
#include <sys/mman.h>

static inline struct xr_header *fake_process_init(void)
{
	void *base = mmap(NULL, XR_MIN_BUFFER_BYTES, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(base, MAP_FAILED);
	xr_config.identity.buffer_bytes = XR_MIN_BUFFER_BYTES;
	xr_segment_lay_out(&xr_process.segment, base, XR_MIN_BUFFER_BYTES, 0);
	xr_process.attachment = XR_ATTACHED;
	return base;
}

static inline int fake_module_add(const char *path, uint32_t ids, uint32_t flags,
				  struct xr_module_entry **module)
{
	union {
		struct xr_module_entry entry;
		char room[sizeof(struct xr_module_entry) + 64];
	} found = { .entry = { .ids = ids, .flags = flags } };

	memcpy(found.room + offsetof(struct xr_module_entry, path), path, strlen(path) + 1);
	return xr_module_entry_add(&found.entry, module);
}

/* The segment's copy of an entry. */
static inline struct xr_module_entry *shared(const struct xr_module_entry *module)
{
	return (void *)(xr_process.segment.modules + xr_module_entry_offset(module));
}

#endif
