#include "patcher/patch.h"

#include "common/bitmap.h"
#include "common/fdr.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096
};

/* A walk over a module's sleds, through a copy of one page of its code at a time. */
struct pass {
	const struct xr_target *target;
	struct xr_code *code;
	const uint8_t *functions;
	int error;

	struct xr_map_walk walk;
	uint32_t tails;
	struct xr_site site;
	uint8_t *bytes; /* of the sled, in `window`; NULL if it is outside the text */

	uint64_t start; /* of the window; 0 before the first */
	size_t changed_from;
	size_t changed_to;
	uint8_t window[PAGE_BYTES + XR_SLED_MAX_BYTES];
};

static void write_back(struct pass *pass)
{
	if (pass->changed_to && !pass->error)
		pass->error = pass->code->write(pass->code, pass->start + pass->changed_from,
						pass->window + pass->changed_from,
						pass->changed_to - pass->changed_from);
	pass->changed_to = 0;
}

static void mark_changed(struct pass *pass, size_t offset, size_t size)
{
	size_t from = (size_t)(pass->bytes - pass->window) + offset;

	if (!pass->changed_to || from < pass->changed_from)
		pass->changed_from = from;
	if (from + size > pass->changed_to)
		pass->changed_to = from + size;
	if (pass->code->write_singly)
		write_back(pass);
}

static void move_window(struct pass *pass, uint64_t start)
{
	uint64_t left = pass->target->bias + pass->target->text_end - start;
	size_t size = left < sizeof(pass->window) ? left : sizeof(pass->window);

	write_back(pass);
	pass->start = start;
	memset(pass->window + size, 0, sizeof(pass->window) - size);
	if (!pass->error)
		pass->error = pass->code->read(pass->code, start, pass->window, size);
}

/* Steps to the next sled of a chosen function. At the end, everything has been written back. */
static bool next_sled(struct pass *pass)
{
	const struct xr_target *target = pass->target;
	const struct xr_sled *sled = &pass->walk.sled;

	while (!pass->error && xr_map_next(&target->map, &pass->walk) && sled->id <= target->ids) {
		uint32_t tail_slot = XR_SLOT_FIRST_TAIL + target->tails_before + pass->tails;
		uint64_t address = target->bias + sled->address;
		uint64_t page = address - address % PAGE_BYTES;

		pass->tails += sled->kind == XR_SLED_TAIL;
		if (pass->functions && !xr_bit(pass->functions, sled->id - 1))
			continue;
		pass->site =
			(struct xr_site){ address, target->island, target->first_id + sled->id - 1,
					  tail_slot, sled->kind };
		pass->bytes = NULL;
		if (sled->address < target->text_start || sled->address >= target->text_end ||
		    xr_sled_bytes(sled->kind) > target->text_end - sled->address ||
		    sled->version != XR_MAP_MAX_VERSION)
			return true;
		if (page != pass->start || !page)
			move_window(pass, page);
		pass->bytes = pass->window + (address - page);
		return !pass->error;
	}
	write_back(pass);
	return false;
}

static enum xr_sled_state inspect(const struct pass *pass)
{
	return pass->bytes ? xr_sled_inspect(&pass->site, pass->bytes) : XR_SLED_UNKNOWN;
}

int xr_patch_survey(const struct xr_target *target, struct xr_code *code, uint8_t *live,
		    struct xr_survey *survey)
{
	struct pass pass = { .target = target, .code = code };
	uint32_t last_live = 0;

	*survey = (struct xr_survey){ 0 };
	while (next_sled(&pass)) {
		enum xr_sled_state state = inspect(&pass);

		survey->foreign += state == XR_SLED_FOREIGN;
		survey->unknown += state == XR_SLED_UNKNOWN;
		if (state != XR_SLED_LIVE || pass.walk.sled.id == last_live)
			continue;
		last_live = pass.walk.sled.id;
		survey->live++;
		if (live)
			xr_bit_set(live, last_live - 1);
	}
	return pass.error;
}

int xr_patch_prepare(const struct xr_target *target, struct xr_code *code, const uint8_t *functions)
{
	struct pass pass = { .target = target, .code = code, .functions = functions };
	int prepared = 0;

	while (next_sled(&pass)) {
		if (inspect(&pass) != XR_SLED_PRISTINE)
			continue;
		xr_sled_prepare(&pass.site, pass.bytes);
		/* The first byte stays: it is either a switch or a place for a breakpoint. */
		mark_changed(&pass, 1, xr_sled_bytes(pass.site.kind) - 1);
		prepared++;
	}
	return pass.error ? pass.error : prepared;
}

void xr_patch_sync_cores(void)
{
	/* Kernels with nohz_full refuse. A wait far longer than any pipeline then has to do. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
}

/* Acquire and release, at least: the code. The kernel clears the id of a holder that dies. */
bool xr_patcher_enter(_Atomic uint32_t *word, uint32_t self)
{
	uint32_t seen = atomic_load(word);

	if (seen & FUTEX_TID_MASK || !atomic_compare_exchange_strong(word, &seen, self))
		return false;
	/* It may have died between preparing sleds and its own sync. */
	if (seen & FUTEX_OWNER_DIED)
		xr_patch_sync_cores();
	return true;
}

void xr_patcher_leave(_Atomic uint32_t *word)
{
	atomic_store(word, 0);
}

static int switch_some(const struct xr_target *target, struct xr_code *code,
		       const uint8_t *functions, bool entries, bool on)
{
	struct pass pass = { .target = target, .code = code, .functions = functions };

	while (next_sled(&pass)) {
		bool is_entry =
			pass.site.kind == XR_SLED_ENTRY || pass.site.kind == XR_SLED_ENTRY_ARG;

		if (is_entry == entries && inspect(&pass) == (on ? XR_SLED_PREPARED : XR_SLED_LIVE))
			mark_changed(&pass, xr_sled_switch(&pass.site, pass.bytes, on), 1);
	}
	return pass.error;
}

int xr_patch_switch(const struct xr_target *target, struct xr_code *code, const uint8_t *functions,
		    bool on)
{
	int error = switch_some(target, code, functions, !on, on);

	return error ? error : switch_some(target, code, functions, on, on);
}

size_t xr_island_bytes(const struct xr_map *map)
{
	struct xr_map_walk walk = { 0 };
	size_t slots = XR_SLOT_FIRST_TAIL;

	while (xr_map_next(map, &walk))
		slots += walk.sled.kind == XR_SLED_TAIL;
	return slots * sizeof(struct xr_slot);
}

void xr_island_fill(struct xr_slot *island, const struct xr_map *map, uint32_t first_id,
		    void (*const trampolines[XR_SLOT_FIRST_TAIL + 1])(void))
{
	struct xr_map_walk walk = { 0 };

	for (int kind = 0; kind < XR_SLOT_FIRST_TAIL; kind++)
		*island++ = (struct xr_slot){ (uintptr_t)trampolines[kind], 0 };
	while (xr_map_next(map, &walk)) {
		if (walk.sled.kind == XR_SLED_TAIL)
			*island++ = (struct xr_slot){
				(uintptr_t)trampolines[XR_SLOT_FIRST_TAIL],
				xr_fdr_word(first_id + walk.sled.id - 1, XR_FDR_TAIL_EXIT),
			};
	}
}
