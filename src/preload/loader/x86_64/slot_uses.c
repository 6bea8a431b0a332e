/* An instruction that uses a slot ends with the slot's 32-bit distance from the next instruction.
 * So this needs no decoder: it tries each position in the code as such a distance. */
#include "preload/loader/slot_uses.h"

#include <string.h>
#include <sys/param.h>

enum {
	INDIRECT = 0xff,
	CALL_RIP = 0x15,
	JUMP_RIP = 0x25,
	MODRM_ADDRESS_MASK = 0xc7,
	MODRM_RIP = 0x05,
};

/* `distance` points into the instruction, after its opcode and ModRM byte. */
static void note_use(const uint8_t *distance, uintptr_t slot, struct xr_slot_use *uses,
		     size_t count)
{
	bool calls =
		distance[-2] == INDIRECT && (distance[-1] == CALL_RIP || distance[-1] == JUMP_RIP);

	if ((distance[-1] & MODRM_ADDRESS_MASK) != MODRM_RIP)
		return;
	for (struct xr_slot_use *use = uses; use < uses + count; use++) {
		use->is_called |= use->slot == slot && calls;
		use->is_read |= use->slot == slot && !calls;
	}
}

void xr_slot_uses_find(const struct xr_image *image, struct xr_slot_use *uses, size_t count)
{
	uintptr_t lowest = UINTPTR_MAX, highest = 0;
	int32_t distance;

	for (size_t i = 0; i < count; i++) {
		lowest = MIN(lowest, uses[i].slot);
		highest = MAX(highest, uses[i].slot);
	}
	for (size_t i = 0; count && i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];
		const uint8_t *code = (const uint8_t *)(image->bias + header->p_vaddr);

		if (header->p_type != PT_LOAD || (header->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
			continue;
		for (size_t at = 2; at + sizeof(distance) <= header->p_filesz; at++) {
			memcpy(&distance, code + at, sizeof(distance));

			uintptr_t slot =
				(uintptr_t)(code + at + sizeof(distance)) + (uintptr_t)distance;

			if (slot - lowest <= highest - lowest)
				note_use(code + at, slot, uses, count);
		}
	}
}
