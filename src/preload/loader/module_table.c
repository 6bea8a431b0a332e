#include "preload/loader/module_table.h"

#include "common/bitmap.h"
#include "common/fdr.h"
#include "common/test_point.h"
#include "patcher/lock.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
	LOCK_POLL_MS = 1,
	ATTACH_POLL_MS = 200,
	INODE_BITS = 65521, /* a prime */
};

static uint32_t room;
static uint32_t next_sled_id = 1;
static uint32_t next_hooked_id = XR_FIRST_HOOKED_ID;

/* A bit for the inode of each entry, so that a new file needs no search of the table. */
static uint8_t inodes_seen[INODE_BITS / 8 + 1];

static bool is_same_file(const struct xr_module_entry *a, const struct xr_module_entry *b)
{
	return a->device == b->device && a->inode == b->inode && a->modified_ns == b->modified_ns &&
	       a->ids == b->ids && a->flags == b->flags && a->text_end == b->text_end &&
	       memcmp(a->build_id, b->build_id, sizeof(a->build_id)) == 0 &&
	       strcmp(a->path, b->path) == 0;
}

static int append(const struct xr_module_entry *found, uint32_t used,
		  struct xr_module_entry *module)
{
	size_t size = sizeof(*found) + strlen(found->path) + 1;
	uint32_t entry_bytes = (uint32_t)(size + 7) & ~7U;
	bool hooked = found->flags & XR_MODULE_HOOKED;
	uint32_t *next_id = hooked ? &next_hooked_id : &next_sled_id;

	if (entry_bytes > room - used)
		return -ENOBUFS;
	if (found->ids > (hooked ? XR_FDR_MAX_ID : XR_FIRST_WAIT_ID) - *next_id)
		return -ERANGE;
	memcpy(module, found, size);
	module->entry_bytes = entry_bytes;
	module->first_id = *next_id;
	*next_id += found->ids;
	/* Release: the whole entry. Pairs with init_header() in session.c. */
	atomic_store_explicit(&xr_config.module_bytes, used + entry_bytes, memory_order_release);
	return 0;
}

int xr_module_entry_add(const struct xr_module_entry *found, struct xr_module_entry **module)
{
	uint32_t used = atomic_load_explicit(&xr_config.module_bytes, memory_order_relaxed);

	if (!xr_config.modules) {
		room = xr_module_room(xr_config.identity.buffer_bytes);

		long table = xr_sys(mmap, 0, room, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (table < 0)
			return (int)table;
		xr_config.modules = (uint8_t *)table;
		xr_selection_copy.modules = (uint64_t)table;
	}

	uint32_t inode_bit = (uint32_t)(found->inode % INODE_BITS);
	bool may_be_known = xr_bit(inodes_seen, inode_bit);

	xr_bit_set(inodes_seen, inode_bit);
	for (uint32_t at = 0; may_be_known && at < used; at += (*module)->entry_bytes) {
		*module = (struct xr_module_entry *)(xr_config.modules + at);
		if (!((*module)->loads & 1) && is_same_file(*module, found)) {
			(*module)->bias = found->bias;
			return 0;
		}
	}
	*module = (struct xr_module_entry *)(xr_config.modules + used);
	return append(found, used, *module);
}

uint32_t xr_module_entry_offset(const struct xr_module_entry *module)
{
	return (uint32_t)((const uint8_t *)module - xr_config.modules);
}

/* Returns the segment's copy of the entry, or NULL if there is no segment. A segment that is made
 * later starts from our private state, so change that before the call. If another thread is making
 * the segment now, it may have copied that state already, so this waits for it. */
static struct xr_module_entry *shared_entry(const struct xr_module_entry *module)
{
	/* Sequentially consistent: either the copy has our change, or we see that it has begun.
	 * Pairs with the exchange in xr_session_attach(). */
	atomic_thread_fence(memory_order_seq_cst);
	while (atomic_load(&xr_process.attachment) == XR_ATTACHING)
		xr_sys_wait(&xr_process.attachment, XR_ATTACHING, ATTACH_POLL_MS);
	return xr_header() ? (void *)(xr_process.segment.modules + xr_module_entry_offset(module))
			   : NULL;
}

int xr_module_entry_publish(struct xr_module_entry *module)
{
	struct xr_module_entry *shared = shared_entry(module);

	if (!shared)
		return 0;

	struct xr_header *header = xr_process.segment.header;
	uint32_t shown = atomic_load_explicit(&header->module_bytes, memory_order_relaxed);
	uint32_t end = xr_module_entry_offset(module) + module->entry_bytes;

	/* An earlier entry may have found no room, so this copies from the last one shown. */
	if (shown < end) {
		int error = xr_session_reserve(xr_process.segment.modules + shown, end - shown);

		if (error)
			return error;
		memcpy(xr_process.segment.modules + shown, xr_config.modules + shown, end - shown);
		/* Release: whole entries. Pairs with xr_module_table_refresh(). */
		atomic_store_explicit(&header->module_bytes, end, memory_order_release);
		/* The worker should open the file now, in case it is deleted soon. */
		xr_session_wake_worker();
	}
	shared->bias = module->bias;
	shared->island = module->island;
	return 0;
}

/* Without a segment there is no lock word yet. A segment that is made meanwhile starts with its
 * lock held, because of `holds_patch_lock`. */
void xr_module_entry_lock(struct xr_module_entry *module)
{
	atomic_store(&xr_process.holds_patch_lock, true);
	if (!shared_entry(module))
		return;

	_Atomic uint64_t *lock = &xr_process.segment.header->patch_lock;

	while (!xr_patch_lock_try(lock, XR_PATCH_LOCK_PROGRAM)) {
		uint64_t word = atomic_load(lock);

		if (xr_patch_lock_holder(word) == XR_PATCH_LOCK_PROGRAM)
			break;
		xr_sys_wait((_Atomic uint32_t *)lock, (uint32_t)word, LOCK_POLL_MS);
	}
}

void xr_module_entry_unlock(struct xr_module_entry *module)
{
	atomic_store(&xr_process.holds_patch_lock, false);

	struct xr_module_entry *shared = shared_entry(module);

	if (!shared)
		return;

	struct xr_header *header = xr_process.segment.header;

	/* Otherwise the segment was made just now, from the entry as it is. */
	if (xr_patch_lock_holder(header->patch_lock) != XR_PATCH_LOCK_PROGRAM)
		return;
	shared->applied = module->applied;
	shared->patched = module->patched;
	shared->loads = module->loads;
	xr_patch_lock_release(&header->patch_lock);
	if (module->loads & 1 && module->applied != header->selection_number)
		xr_session_wake_worker();
}

/* A truncated segment takes the lock with it. A patcher stops writing once it sees that, and one
 * that has stalled before a write is killed by its timer. */
static void outlast_patcher(void)
{
	static uint32_t waited_pid;
	uint64_t end_ns = xr_sys_clock_ns(CLOCK_MONOTONIC) + 2 * XR_PATCHER_STALL_MS * XR_NS_PER_MS;
	_Atomic uint32_t never = 0;

	while (waited_pid != xr_process.pid && xr_sys_clock_ns(CLOCK_MONOTONIC) < end_ns)
		xr_sys_wait(&never, 0, ATTACH_POLL_MS);
	waited_pid = xr_process.pid;
}

void xr_module_entry_set_unloaded(struct xr_module_entry *module)
{
	if (!(module->loads & 1))
		return;
	xr_module_entry_lock(module);
	if (atomic_load(&xr_process.truncated))
		outlast_patcher();
	xr_test_point("unloading");
	module->loads++;
	xr_module_entry_unlock(module);
}
