#include "symbols/plt.h"

#include "common/aarch64/instructions.h"

#include <string.h>

#define BTI_C 0xd503245fU
#define ADRP_X16 0x90000010U
#define ADRP_MASK 0x9f00001fU
#define LDR_X17_FROM_X16 0xf9400211U
#define LDR_MASK 0xffc003ffU

/* An entry starts: [bti c] adrp x16, SLOT; ldr x17, [x16, :lo12:SLOT] */
uint64_t xr_plt_slot(const uint8_t *code, size_t size_bytes, uint64_t address)
{
	uint32_t words[3];

	if (size_bytes < sizeof(words))
		return 0;
	memcpy(words, code, sizeof(words));

	size_t first = words[0] == BTI_C;
	uint32_t adrp = words[first], ldr = words[first + 1];

	if ((adrp & ADRP_MASK) != ADRP_X16 || (ldr & LDR_MASK) != LDR_X17_FROM_X16)
		return 0;
	return xr_adrp_page(adrp, address + first * sizeof(*words)) + xr_ldr_offset(ldr);
}
