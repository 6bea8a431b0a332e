/* Code loads a slot with an adrp and an ldr, whether it is to call the function or to keep its
 * address. A load counts as a call only if a branch through its register follows closely, with
 * nothing in between that could read the register. */
#include "preload/loader/slot_uses.h"

#include "common/aarch64/instructions.h"

#include <sys/param.h>

#define ADRP 0x90000000U
#define ADRP_MASK 0x9f000000U
#define LDR 0xf9400000U
#define LDR_MASK 0xffc00000U
#define BR_OR_BLR 0xd61f0000U
#define BR_OR_BLR_MASK 0xffdffc1fU
#define MOV_TO_X16 0xaa0003f0U
#define BRANCH_CLASS 0x14000000U
#define BRANCH_CLASS_MASK 0x1c000000U
#define AUTIASP 0xd50323bfU

enum {
	REGISTERS = 32,
	FIRST_CALLEE_SAVED = 19,
	MOST_WORDS_TO_CALL = 16,
};

static uint32_t field(uint32_t instruction, int shift)
{
	return (instruction >> shift) % REGISTERS;
}

/* An immediate can look like a register too. */
static bool may_name(uint32_t instruction, uint32_t number)
{
	return field(instruction, 0) == number || field(instruction, 5) == number ||
	       field(instruction, 10) == number || field(instruction, 16) == number;
}

/* A callee-saved register would still hold the address after the call. */
static bool is_only_called(const uint32_t *load, const uint32_t *end)
{
	uint32_t number = field(*load, 0);

	end = load + MIN(end - load, MOST_WORDS_TO_CALL);
	for (const uint32_t *at = load + 1; at < end && number < FIRST_CALLEE_SAVED; at++) {
		if ((*at & BR_OR_BLR_MASK) == BR_OR_BLR)
			return field(*at, 5) == number;
		if (*at == (MOV_TO_X16 | number << 16)) /* for a tail call */
			number = 16;
		else if (*at != AUTIASP &&
			 ((*at & BRANCH_CLASS_MASK) == BRANCH_CLASS || may_name(*at, number)))
			break;
	}
	return false;
}

static void scan(const uint32_t *code, const uint32_t *end, struct xr_slot_use *uses, size_t count)
{
	uintptr_t pages[REGISTERS] = { 0 }; /* what the last adrp put in each register */

	for (; code < end; code++) {
		if ((*code & ADRP_MASK) == ADRP)
			pages[field(*code, 0)] = xr_adrp_page(*code, (uintptr_t)code);
		if ((*code & LDR_MASK) != LDR || !pages[field(*code, 5)])
			continue;

		uintptr_t slot = pages[field(*code, 5)] + xr_ldr_offset(*code);

		for (struct xr_slot_use *use = uses; use < uses + count; use++) {
			if (use->slot == slot && is_only_called(code, end))
				use->is_called = true;
			else if (use->slot == slot)
				use->is_read = true;
		}
	}
}

void xr_slot_uses_find(const struct xr_image *image, struct xr_slot_use *uses, size_t count)
{
	for (size_t i = 0; count && i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];
		const uint32_t *code = (const uint32_t *)(image->bias + header->p_vaddr);

		if (header->p_type == PT_LOAD && (header->p_flags & (PF_R | PF_X)) == (PF_R | PF_X))
			scan(code, code + header->p_filesz / sizeof(*code), uses, count);
	}
}
