#include "symbols/plt.h"

#include <string.h>

static size_t skip(const uint8_t *code, size_t size_bytes, size_t at, const char *bytes)
{
	size_t length = strlen(bytes);

	return at + length <= size_bytes && memcmp(code + at, bytes, length) == 0 ? at + length
										  : at;
}

/* An entry is: [endbr64] [bnd] jmp *SLOT(%rip) */
uint64_t xr_plt_slot(const uint8_t *code, size_t size_bytes, uint64_t address)
{
	size_t jump = skip(code, size_bytes, skip(code, size_bytes, 0, "\xf3\x0f\x1e\xfa"), "\xf2");
	size_t operand = skip(code, size_bytes, jump, "\xff\x25");
	int32_t distance;

	if (operand == jump || operand + sizeof(distance) > size_bytes)
		return 0;
	memcpy(&distance, code + operand, sizeof(distance));
	return address + operand + sizeof(distance) + (uint64_t)(int64_t)distance;
}
