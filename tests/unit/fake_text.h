/* fake_text.h: a module's code in a buffer, for the patcher's unit tests and its fuzz target. */
#ifndef XR_TESTS_FAKE_TEXT_H
#define XR_TESTS_FAKE_TEXT_H

#include "patcher/patch.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

enum {
	TEXT_START = 0x1000,
	TEXT_BYTES = 2 * 4096,
	TEXT_BIAS = 0x400000,
	TEXT_ISLAND = 0x300000
};

struct fake_text {
	struct xr_code code;
	uint8_t bytes[TEXT_BYTES];
	unsigned writes_left; /* then the patcher "dies" */
};

static inline uint8_t *fake_text_at(struct xr_code *code, uint64_t address, size_t size)
{
	uint64_t offset = address - TEXT_BIAS - TEXT_START;

	g_assert(offset <= TEXT_BYTES && size <= TEXT_BYTES - offset);
	return ((struct fake_text *)code)->bytes + offset;
}

static inline int fake_text_read(struct xr_code *code, uint64_t address, void *bytes, size_t size)
{
	memcpy(bytes, fake_text_at(code, address, size), size);
	return 0;
}

static inline int fake_text_write(struct xr_code *code, uint64_t address, const void *bytes,
				  size_t size)
{
	if (((struct fake_text *)code)->writes_left-- == 0)
		return -EIO;
	memcpy(fake_text_at(code, address, size), bytes, size);
	return 0;
}

static inline void fake_text_init(struct fake_text *text, struct xr_target *target,
				  const uint8_t *map, size_t map_bytes)
{
	*text = (struct fake_text){ { fake_text_read, fake_text_write, false },
				    .writes_left = UINT32_MAX };
	*target = (struct xr_target){ { map, map_bytes, 0 },
				      TEXT_START,
				      TEXT_START + TEXT_BYTES,
				      TEXT_BIAS,
				      TEXT_ISLAND,
				      .first_id = 1,
				      .ids = (uint32_t)(map_bytes / XR_MAP_ENTRY_BYTES) };
}

#endif
