/* The forms, with the switch byte's two values in brackets. No form touches a register or a flag.
 *
 *	entry, tail		eb [09|03] <id:24> ff 15 <rel32>
 *	exit			[c3|ff] 15 <rel32> c3 <word:32>
 *	tail before a jcc	[eb|inverse jcc] 09 0f 1f 00 ff 15 <rel32>
 *	event			eb [0f or 14|00] <nop> 48 8d 64 24 80 ff 15 <rel32>
 *
 * An entry switches on its second byte because debuggers put their breakpoints on the first.
 * Clang 14 and 16 put a tail sled before a conditional jump. It must not fire unless the jump is
 * taken: the function goes on, and may have values in the red zone.
 * An event sled steps over the red zone, and its trampoline returns with `ret $128`. The nop's
 * displacement names the registers that hold the arguments, because the compiler's own moves can
 * overwrite each other's sources.
 *
 * To capture values, a sled must call another slot, and only one byte may change under running
 * threads. So we flip bit 7 of <rel32>. That moves the target 128 bytes, or one row of the island,
 * up or down, and both of those rows have the capturing trampolines. */
#include "patcher/sled.h"

#include "common/fdr.h"

#include <string.h>

enum {
	CALL_SLED_BYTES = 11,
	CUSTOM_SLED_BYTES = 17,
	TYPED_SLED_BYTES = 22,
	CALL_BYTES = 6,
	EVENT_CALL_BYTES = 11, /* the lea and the call */
	SHORT_JUMP = 0xeb,
	SHORT_JCC = 0x70,
	RET = 0xc3,
	BREAKPOINT = 0xcc,
	INDIRECT = 0xff,
	CALL_RIP = 0x15,
	RDX = 2,
	RSI = 6,
	RDI = 7,
	CAPTURE_BIT = 0x80,
};
_Static_assert(XR_SLOT_ROW * sizeof(struct xr_slot) == CAPTURE_BIT, "one row up or down");

/* A sled's form: where its call and its switch are, and the switch's two values. */
struct sled_form {
	size_t size;
	size_t call_at;
	size_t switch_at;
	uint8_t off;
	uint8_t on;
	uint32_t slot;
};

size_t xr_sled_bytes(uint8_t kind)
{
	return kind == XR_SLED_TYPED_EVENT    ? TYPED_SLED_BYTES
	       : kind == XR_SLED_CUSTOM_EVENT ? CUSTOM_SLED_BYTES
					      : CALL_SLED_BYTES;
}

static bool is_event(const struct xr_site *site)
{
	return site->kind == XR_SLED_CUSTOM_EVENT || site->kind == XR_SLED_TYPED_EVENT;
}

/* The condition code of the jump after a tail sled, or -1 if it is unconditional. */
static int condition_after(const struct xr_site *site, const uint8_t *code)
{
	const uint8_t *next = code + CALL_SLED_BYTES;

	if (site->kind != XR_SLED_TAIL)
		return -1;
	if (next[0] == 0x0f && (next[1] & 0xf0) == 0x80)
		return next[1] & 0x0f;
	return (next[0] & 0xf0) == SHORT_JCC ? next[0] & 0x0f : -1;
}

static struct sled_form form_of(const struct xr_site *site, const uint8_t *code)
{
	int condition = condition_after(site, code);
	uint32_t slot = XR_SLOT_PLAIN + site->kind;

	if (is_event(site)) {
		size_t size = xr_sled_bytes(site->kind);

		return (struct sled_form){
			size, size - CALL_BYTES, 1, (uint8_t)(size - 2), 0, slot
		};
	}
	if (site->kind == XR_SLED_EXIT)
		return (struct sled_form){ CALL_SLED_BYTES, 0, 0, RET, INDIRECT, slot };
	if (condition >= 0)
		return (struct sled_form){
			CALL_SLED_BYTES, 5, 0, SHORT_JUMP, (uint8_t)(SHORT_JCC | (condition ^ 1)),
			site->tail_slot
		};
	return (struct sled_form){ CALL_SLED_BYTES, 5, 1, 9, 3, slot };
}

static bool can_capture(const struct sled_form *form)
{
	return form->slot <= XR_SLOT_PLAIN + XR_SLED_ENTRY_ARG;
}

static int64_t displacement(const struct xr_site *site, const struct sled_form *form)
{
	return (int64_t)(site->island + form->slot * sizeof(struct xr_slot) -
			 (site->address + form->call_at + CALL_BYTES));
}

/* Reads an event sled's own setup code: pushes, moves and nops, 4 bytes for each argument.
 * Returns the source registers, 4 bits each, or -1 for code that we do not know. */
static int event_sources(const struct xr_site *site, const uint8_t *code)
{
	static const int targets[] = { RDI, RSI, RDX };
	size_t arguments = site->kind == XR_SLED_TYPED_EVENT ? 3 : 2;
	const uint8_t *end = code + 2 + 4 * arguments;
	int sources = RDI | RSI << 4 | RDX << 8;

	for (code += 2; code < end;) {
		if (*code == 0x50 + RDI || *code == 0x50 + RSI || *code == 0x50 + RDX) {
			code += 1;
		} else if (memcmp(code, "\x0f\x1f\x40", 3) == 0) {
			code += 4;
		} else if ((code[0] & ~4) == 0x48 && code[1] == 0x89 && code[2] >= 0xc0) {
			int source = (code[2] >> 3 & 7) | (code[0] & 4) << 1;

			for (size_t i = 0; i < arguments; i++) {
				if (targets[i] == (code[2] & 7))
					sources = (sources & ~(0xf << 4 * i)) | source << 4 * i;
			}
			code += 3;
		} else {
			return -1;
		}
	}
	return code == end && *end == 0xe8 ? sources : -1;
}

/* The nops that fill an entry or tail sled. Tuning for Silvermont limits a nop to 7 bytes. Their
 * displacement of 512 tells them from the nops that align code. */
static const uint8_t jump_fillers[][CALL_SLED_BYTES - 2] = {
	{ 0x66, 0x0f, 0x1f, 0x84, 0, 0, 2, 0, 0 },
	{ 0x0f, 0x1f, 0x80, 0, 2, 0, 0, 0x66, 0x90 },
};

bool xr_sled_is_in(const void *code, size_t size)
{
	for (size_t i = 0; i < sizeof(jump_fillers) / sizeof(*jump_fillers); i++) {
		uint8_t sled[CALL_SLED_BYTES] = { SHORT_JUMP, CALL_SLED_BYTES - 2 };

		memcpy(sled + 2, jump_fillers[i], sizeof(*jump_fillers));
		if (memmem(code, size, sled, sizeof(sled)))
			return true;
	}
	return false;
}

/* Whether the code starts with a nop of 7 bytes or more, after any prefixes. */
static bool is_long_nop(const uint8_t *code)
{
	for (int prefixes = 0; prefixes < 2 && (*code == 0x66 || *code == 0x2e); prefixes++)
		code++;
	return code[0] == 0x0f && code[1] == 0x1f && (code[2] == 0x80 || code[2] == 0x84);
}

static bool has_compiler_filler(const struct xr_site *site, const uint8_t *code)
{
	if (is_event(site))
		return event_sources(site, code) >= 0;
	return is_long_nop(code + (site->kind == XR_SLED_EXIT ? 1 : 2));
}

enum xr_sled_state xr_sled_inspect(const struct xr_site *site, const uint8_t *code)
{
	if (site->kind > XR_SLED_TYPED_EVENT)
		return XR_SLED_UNKNOWN;
	if (memcmp(code, is_event(site) ? "\x66\x90" : "\x41\xba", 2) == 0)
		return XR_SLED_FOREIGN;

	struct sled_form form = form_of(site, code);
	const uint8_t *call = code + form.call_at;
	int64_t expected = displacement(site, &form);
	uint8_t position = code[form.switch_at];
	int32_t found;

	if (expected != (int32_t)expected)
		return XR_SLED_UNKNOWN;
	if (form.switch_at == 1 && code[0] != SHORT_JUMP && code[0] != BREAKPOINT)
		return XR_SLED_UNKNOWN;
	if (form.off == SHORT_JUMP && code[1] != CALL_SLED_BYTES - 2)
		return XR_SLED_UNKNOWN;
	memcpy(&found, call + 2, sizeof(found));
	if ((form.call_at == 0 || call[0] == INDIRECT) && call[1] == CALL_RIP &&
	    (found == expected || (can_capture(&form) && (found ^ CAPTURE_BIT) == expected))) {
		if (position == form.on)
			return XR_SLED_LIVE;
		return position == form.off ? XR_SLED_PREPARED : XR_SLED_UNKNOWN;
	}
	return position == form.off && has_compiler_filler(site, code) ? XR_SLED_PRISTINE
								       : XR_SLED_UNKNOWN;
}

static void prepare_event(const struct xr_site *site, uint8_t *code, size_t size)
{
	static const uint8_t short_nop[] = { 0x0f, 0x1f, 0x40 };
	static const uint8_t long_nop[] = { 0x66, 0x0f, 0x1f, 0x84, 0x00 };
	static const uint8_t skip_red_zone[] = { 0x48, 0x8d, 0x64, 0x24, 0x80 };
	int32_t sources = event_sources(site, code);

	if (site->kind == XR_SLED_TYPED_EVENT)
		memcpy(mempcpy(code + 2, long_nop, sizeof(long_nop)), &sources, 4);
	else
		memcpy(mempcpy(code + 2, short_nop, sizeof(short_nop)), &sources, 1);
	memcpy(code + size - EVENT_CALL_BYTES, skip_red_zone, sizeof(skip_red_zone));
}

void xr_sled_prepare(const struct xr_site *site, uint8_t *code)
{
	static const uint8_t nop[] = { 0x0f, 0x1f, 0x00 };
	struct sled_form form = form_of(site, code);
	int32_t offset = (int32_t)displacement(site, &form);

	if (is_event(site)) {
		prepare_event(site, code, form.size);
	} else if (site->kind == XR_SLED_EXIT) {
		uint32_t word = xr_fdr_word(site->id, XR_FDR_EXIT);

		code[CALL_BYTES] = RET;
		memcpy(code + CALL_BYTES + 1, &word, sizeof(word));
	} else {
		memcpy(code + 2, form.off == SHORT_JUMP ? (const void *)nop : &site->id, 3);
	}
	if (form.call_at != 0)
		code[form.call_at] = INDIRECT;
	code[form.call_at + 1] = CALL_RIP;
	memcpy(code + form.call_at + 2, &offset, sizeof(offset));
}

size_t xr_sled_switch(const struct xr_site *site, uint8_t *code, bool on)
{
	struct sled_form form = form_of(site, code);

	code[form.switch_at] = on ? form.on : form.off;
	return form.switch_at;
}

int xr_sled_route(const struct xr_site *site, uint8_t *code, bool captures)
{
	struct sled_form form = form_of(site, code);
	size_t at = form.call_at + 2;
	uint8_t wanted = (uint8_t)(displacement(site, &form) ^ (captures ? CAPTURE_BIT : 0));

	if (!can_capture(&form) || code[at] == wanted)
		return -1;
	code[at] = wanted;
	return (int)at;
}
