#include "patcher/patch.h"

#include "common/bitmap.h"
#include "common/fdr.h"
#include "common/test_point.h"

#include <linux/membarrier.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096
};

/* A walk over a module's sleds, through a copy of one page of its code at a time. */
struct sled_walk {
	const struct xr_target *target;
	struct xr_code *code;
	const uint8_t *functions;
	int error;

	struct xr_map_walk map;
	uint32_t tails;
	struct xr_site site;
	uint8_t *bytes; /* of the sled, in `window`; NULL if it is outside the text */

	uint64_t start;	   /* of the window; 0 before the first */
	uint64_t code_end; /* of the executable segment that the window is in, at link time */
	size_t changed_from;
	size_t changed_to;
	uint8_t window[PAGE_BYTES + XR_SLED_MAX_BYTES];
};

static void write_back(struct sled_walk *walk)
{
	if (walk->changed_to && !walk->error) {
		xr_test_point("writing");
		walk->error = walk->code->write(walk->code, walk->start + walk->changed_from,
						walk->window + walk->changed_from,
						walk->changed_to - walk->changed_from);
	}
	walk->changed_to = 0;
}

static void mark_changed(struct sled_walk *walk, size_t offset, size_t size)
{
	size_t from = (size_t)(walk->bytes - walk->window) + offset;

	if (!walk->changed_to || from < walk->changed_from)
		walk->changed_from = from;
	if (from + size > walk->changed_to)
		walk->changed_to = from + size;
	if (walk->code->write_singly)
		write_back(walk);
}

/* The end of the executable segment that holds a link-time address, or 0 if none does. */
static uint64_t end_of_code(const struct xr_target *target, uint64_t address)
{
	if (address < target->text_start || address >= target->text_end)
		return 0;
	for (size_t i = 0; i < target->segment_count; i++) {
		const Elf64_Phdr *segment = &target->segments[i];
		uint64_t end = segment->p_vaddr + segment->p_memsz;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address >= segment->p_vaddr && address < end)
			return end < target->text_end ? end : target->text_end;
	}
	return target->segments ? 0 : target->text_end;
}

static void move_window(struct sled_walk *walk, uint64_t start, uint64_t code_end)
{
	uint64_t left = walk->target->bias + code_end - start;
	size_t size = left < sizeof(walk->window) ? left : sizeof(walk->window);

	write_back(walk);
	walk->start = start;
	walk->code_end = code_end;
	memset(walk->window + size, 0, sizeof(walk->window) - size);
	if (!walk->error)
		walk->error = walk->code->read(walk->code, start, walk->window, size);
}

/* Steps to the next sled of a chosen function. At the end, everything has been written back. */
static bool next_sled(struct sled_walk *walk)
{
	const struct xr_target *target = walk->target;
	const struct xr_sled *sled = &walk->map.sled;

	while (!walk->error && xr_map_next(&target->map, &walk->map) && sled->id <= target->ids) {
		uint32_t tail_slot = XR_SLOT_FIRST_TAIL + target->tails_before + walk->tails;
		uint64_t address = target->bias + sled->address;
		uint64_t page = address - address % PAGE_BYTES;

		walk->tails += sled->kind == XR_SLED_TAIL;
		if (walk->functions && !xr_bit(walk->functions, sled->id - 1))
			continue;
		walk->site =
			(struct xr_site){ address, target->island, target->first_id + sled->id - 1,
					  tail_slot, sled->kind };
		walk->bytes = NULL;

		bool is_in_window = page && page == walk->start && sled->address < walk->code_end &&
				    sled->address >= target->text_start;
		uint64_t code_end =
			is_in_window ? walk->code_end : end_of_code(target, sled->address);

		if (!code_end || xr_sled_bytes(sled->kind) > code_end - sled->address ||
		    sled->version != XR_MAP_MAX_VERSION)
			return true;
		if (!is_in_window)
			move_window(walk, page, code_end);
		walk->bytes = walk->window + (address - page);
		return !walk->error;
	}
	write_back(walk);
	return false;
}

static enum xr_sled_state inspect(const struct sled_walk *walk)
{
	return walk->bytes ? xr_sled_inspect(&walk->site, walk->bytes) : XR_SLED_UNKNOWN;
}

int xr_patch_survey(const struct xr_target *target, struct xr_code *code, struct xr_survey *survey)
{
	struct sled_walk walk = { .target = target, .code = code };
	uint32_t last_live = 0;

	*survey = (struct xr_survey){ 0 };
	while (next_sled(&walk)) {
		enum xr_sled_state state = inspect(&walk);

		survey->foreign += state == XR_SLED_FOREIGN;
		survey->unknown += state == XR_SLED_UNKNOWN;
		if (state != XR_SLED_LIVE || walk.map.sled.id == last_live)
			continue;
		last_live = walk.map.sled.id;
		survey->live++;
	}
	return walk.error;
}

int xr_patch_prepare(const struct xr_target *target, struct xr_code *code, const uint8_t *functions)
{
	struct sled_walk walk = { .target = target, .code = code, .functions = functions };
	int prepared = 0;

	while (next_sled(&walk)) {
		if (inspect(&walk) != XR_SLED_PRISTINE)
			continue;
		xr_sled_prepare(&walk.site, walk.bytes);
		/* The first byte stays: it is either a switch or a place for a breakpoint. */
		mark_changed(&walk, 1, xr_sled_bytes(walk.site.kind) - 1);
		prepared++;
	}
	return walk.error ? walk.error : prepared;
}

void xr_patch_sync_cores(void)
{
	/* Kernels with nohz_full refuse. A wait far longer than any pipeline then has to do. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
}

void xr_patch_sync_own_cores(void)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) ||
	    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0))
		xr_patch_sync_cores();
}

static void count_was_live(struct xr_patch_change *change, uint32_t index, bool is_wanted)
{
	change->was_live++;
	change->stayed_live += is_wanted;
	if (!is_wanted && change->switched_off)
		xr_bit_set(change->switched_off, index);
}

/* `*next` is the first plan whose function the walk has not passed. */
static void route(struct sled_walk *walk, const struct xr_patch_change *change, bool on,
		  uint32_t *next)
{
	while (*next < change->plan_count && change->plans[*next].head.id < walk->site.id)
		++*next;

	bool has_plan = *next < change->plan_count && change->plans[*next].head.id == walk->site.id;
	int offset = xr_sled_route(&walk->site, walk->bytes, on && has_plan);

	if (offset >= 0)
		mark_changed(walk, (size_t)offset, 1);
}

/* The first half switches exits on and entries off, and routes. The second half does the rest. */
static int switch_half(const struct xr_target *target, struct xr_code *code,
		       struct xr_patch_change *change, bool is_first)
{
	struct sled_walk walk = { .target = target, .code = code, .functions = change->scope };
	uint32_t counted_id = 0;
	uint32_t next_plan = 0;

	while (next_sled(&walk)) {
		uint32_t id = walk.map.sled.id;
		bool on = change->on && (!change->wanted || xr_bit(change->wanted, id - 1));
		bool is_entry =
			walk.site.kind == XR_SLED_ENTRY || walk.site.kind == XR_SLED_ENTRY_ARG;
		enum xr_sled_state state = inspect(&walk);
		bool switches = (is_entry != on) == is_first &&
				state == (on ? XR_SLED_PREPARED : XR_SLED_LIVE);
		/* The first half counts the state before, and the second half the state after. */
		bool is_live = switches && !is_first ? on : state == XR_SLED_LIVE;

		if (is_live && id != counted_id) {
			counted_id = id;
			if (is_first)
				count_was_live(change, id - 1, on);
			else
				change->live++;
		}
		change->unknown_sleds += is_first && state == XR_SLED_UNKNOWN;
		if (is_first && change->routes && state >= XR_SLED_PREPARED)
			route(&walk, change, on, &next_plan);
		if (switches)
			mark_changed(&walk, xr_sled_switch(&walk.site, walk.bytes, on), 1);
	}
	return walk.error;
}

/* Writes only the pages of the bitmap that change, so that those that stay clear use no memory. */
static int switch_hooks(const struct xr_target *target, struct xr_code *code,
			struct xr_patch_change *change)
{
	uint8_t muted[PAGE_BYTES];
	int error = 0;

	for (size_t at = 0; !error && at < xr_bitmap_bytes(target->ids); at += sizeof(muted)) {
		size_t size = MIN(xr_bitmap_bytes(target->ids) - at, sizeof(muted));
		bool differs = false;

		error = code->read(code, target->island + at, muted, size);
		for (size_t i = 0; !error && i < size; i++) {
			uint8_t live = (uint8_t)~muted[i];
			uint8_t wanted = !change->on	  ? 0
					 : change->wanted ? change->wanted[at + i]
							  : 0xff;

			change->was_live += (uint32_t)__builtin_popcount(live);
			change->stayed_live += (uint32_t)__builtin_popcount(live & wanted);
			change->live += (uint32_t)__builtin_popcount(wanted);
			if (change->switched_off)
				change->switched_off[at + i] = live & (uint8_t)~wanted;
			differs |= live != wanted;
			muted[i] = (uint8_t)~wanted;
		}
		if (differs)
			error = code->write(code, target->island + at, muted, size);
	}
	return error;
}

int xr_patch_apply(const struct xr_target *target, struct xr_code *code,
		   struct xr_patch_change *change)
{
	if (target->is_hooked)
		return switch_hooks(target, code, change);

	int error = switch_half(target, code, change, true);

	xr_test_point("half-switched");
	return error ? error : switch_half(target, code, change, false);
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
		    const struct xr_trampolines *trampolines)
{
	struct xr_map_walk walk = { 0 };

	for (int kind = 0; kind < XR_SLOT_ROW; kind++) {
		island[XR_SLOT_PLAIN + kind] =
			(struct xr_slot){ (uintptr_t)trampolines->plain[kind], 0 };
		island[XR_SLOT_CAPTURE + kind] = island[XR_SLOT_CAPTURE_COPY + kind] =
			(struct xr_slot){ (uintptr_t)trampolines->capturing[kind], 0 };
	}
	island += XR_SLOT_FIRST_TAIL;
	while (xr_map_next(map, &walk)) {
		if (walk.sled.kind == XR_SLED_TAIL)
			*island++ = (struct xr_slot){
				(uintptr_t)trampolines->conditional_tail,
				xr_fdr_word(first_id + walk.sled.id - 1, XR_FDR_TAIL_EXIT),
			};
	}
}
