/* A sled starts with a branch over itself. Switching changes that branch's low byte, so that it
 * goes to the call at the sled's end. The architecture allows one branch to replace another under
 * running threads. The forms, one 32-bit word to a line:
 *
 *	plain			pushing			custom event, typed event
 *	b [+32|+16]		b [+32|+8]		b [+24|+4], b [+36|+16]
 *	the record's word	the record's word	typed only: the type's register,
 *	nop			stp x16, x17, [sp,-16]!	    and two unused words
 *	nop			mov x17, x30		stp x30, DATA, [sp,-16]!
 *	mov x17, x30		adrp x16, slot		adrp x30, slot
 *	adrp x16, slot		ldr x16, [x16, slot]	ldr x30, [x30, slot]
 *	ldr x16, [x16, slot]	blr x16			blr x30
 *	blr x16			ldp x16, x17, [sp], 16	ldp x30, SIZE, [sp], 16
 *
 * The plain form leaves sp and x30 as the function's unwind table says at every instruction, so a
 * profiler or a cancellation can unwind from there. It changes x16 and x17. A linker may do that at
 * any call, so they are dead at an entry, at a return and at most tail calls. The pushing form is
 * for the other exits, such as a tail call whose target is in x16.
 *
 * No instruction but a branch may change under running threads. So a sled calls the same slot
 * whether or not it captures values, and a bit of the record's word says which.
 *
 * An event sled names the registers that hold its arguments, because the compiler's own moves can
 * overwrite each other's sources. */
#include "patcher/sled.h"

#include "common/fdr.h"
#include "patcher/aarch64/forms.h"

#include <string.h>

#define BRANCH 0x14000000U /* plus the distance in words */
#define BRANCH_AND_LINK 0x94000000U
#define BRANCH_MASK 0xfc000000U
#define NOP 0xd503201fU
#define RET 0xd65f03c0U
#define RETAA 0xd65f0bffU
#define RETAB 0xd65f0fffU
#define BR 0xd61f0000U
#define BLR 0xd63f0000U
#define ADRP 0x90000000U
#define LDR 0xf9400000U
#define MOV 0xaa0003e0U
#define PUSH_PAIR 0xa9bf03e0U
#define POP_PAIR 0xa8c103e0U

enum {
	CALL_SLED_WORDS = 8,
	CUSTOM_SLED_WORDS = 6,
	TYPED_SLED_WORDS = 9,
	EVENT_CALL_WORDS = 5,
	CALL_WORDS = 3, /* the adrp, the ldr and the blr */

	BASE_SHIFT = 5, /* the positions of fields in an instruction */
	OFFSET_SHIFT = 10,
	SOURCE_SHIFT = 16,
	ADRP_PAGE_SHIFT = 12,

	X16 = 16,
	X17 = 17,
	X30 = 30,
	XZR = 31,
};

/* A sled, and for one that is not an event's the instruction after it. */
struct sled_words {
	uint32_t at[TYPED_SLED_WORDS];
};
_Static_assert(sizeof(struct sled_words) <= XR_SLED_MAX_BYTES, "");

static struct sled_words read_words(const uint8_t *code)
{
	struct sled_words words;

	memcpy(&words, code, sizeof(words));
	return words;
}

static uint32_t word_count(uint8_t kind)
{
	return kind == XR_SLED_TYPED_EVENT    ? TYPED_SLED_WORDS
	       : kind == XR_SLED_CUSTOM_EVENT ? CUSTOM_SLED_WORDS
					      : CALL_SLED_WORDS;
}

size_t xr_sled_bytes(uint8_t kind)
{
	return word_count(kind) * sizeof(uint32_t);
}

static bool is_event(const struct xr_site *site)
{
	return site->kind == XR_SLED_CUSTOM_EVENT || site->kind == XR_SLED_TYPED_EVENT;
}

static uint32_t pair(uint32_t instruction, uint32_t first, uint32_t second)
{
	return instruction | first | second << XR_SECOND_OF_PAIR_SHIFT;
}

static bool is_pushing(const struct sled_words *words)
{
	return words->at[2] == pair(PUSH_PAIR, X16, X17);
}

/* The index of a prepared sled's first instruction after the switch. */
static uint32_t live_start(const struct xr_site *site, const struct sled_words *words)
{
	if (is_event(site))
		return word_count(site->kind) - EVENT_CALL_WORDS;
	return is_pushing(words) ? 2 : CALL_SLED_WORDS - CALL_WORDS - 1;
}

/* The index of its adrp. */
static uint32_t call_start(const struct xr_site *site, const struct sled_words *words)
{
	return word_count(site->kind) - CALL_WORDS - (is_event(site) || is_pushing(words));
}

/* Writes the call through a slot of the island's plain row. Returns false if that is out of reach.
 */
static bool put_call(const struct xr_site *site, struct sled_words *words, uint32_t slot)
{
	uint32_t at = call_start(site, words);
	uint32_t scratch = is_event(site) ? X30 : X16;
	uint64_t target = site->island + (XR_SLOT_PLAIN + slot) * sizeof(struct xr_slot);
	uint32_t offset = target % (1 << ADRP_PAGE_SHIFT);
	int64_t pages = (int64_t)(target >> ADRP_PAGE_SHIFT) -
			(int64_t)((site->address + at * sizeof(uint32_t)) >> ADRP_PAGE_SHIFT);

	words->at[at] = ADRP | (uint32_t)(pages & 3) << 29 |
			(uint32_t)(pages >> 2 & 0x7ffff) << BASE_SHIFT | scratch;
	words->at[at + 1] = LDR | offset / 8 << OFFSET_SHIFT | scratch << BASE_SHIFT | scratch;
	words->at[at + 2] = BLR | scratch << BASE_SHIFT;
	return pages >= -(1 << 20) && pages < 1 << 20;
}

static bool calls_slot(const struct xr_site *site, const struct sled_words *words, uint32_t slot)
{
	struct sled_words expected = *words;

	return put_call(site, &expected, slot) && memcmp(&expected, words, sizeof(expected)) == 0;
}

static bool is_prepared(const struct xr_site *site, const struct sled_words *words)
{
	if (site->kind != XR_SLED_EXIT && site->kind != XR_SLED_TAIL)
		return calls_slot(site, words, site->kind);
	if (is_pushing(words))
		return calls_slot(site, words, XR_SLED_TAIL);
	return calls_slot(site, words, XR_SLED_EXIT) || calls_slot(site, words, XR_SLED_ENTRY);
}

/* Reads an event sled's own moves into x0, x1 and x2, which end before its call. Sets `sources` to
 * the registers that they read. Returns false for code that we do not know. */
static bool read_sources(const struct xr_site *site, const struct sled_words *words,
			 uint32_t sources[3])
{
	uint32_t count = site->kind == XR_SLED_TYPED_EVENT ? 3 : 2;
	const uint32_t *moves = words->at + count;

	for (uint32_t i = 0; i < count; i++) {
		sources[i] = moves[i] >> SOURCE_SHIFT & XR_REGISTER_MASK;
		if (moves[i] != (MOV | sources[i] << SOURCE_SHIFT | i))
			return false;
	}
	return (moves[count] & BRANCH_MASK) == BRANCH_AND_LINK;
}

static const uint32_t pristine[] = { BRANCH + CALL_SLED_WORDS, NOP, NOP, NOP, NOP, NOP, NOP, NOP };

bool xr_sled_is_in(const void *code, size_t size)
{
	return memmem(code, size, pristine, sizeof(pristine));
}

static bool is_pristine(const struct xr_site *site, const struct sled_words *words)
{
	struct sled_words trial = *words;
	uint32_t sources[3];

	if (!put_call(site, &trial, site->kind))
		return false;
	return is_event(site) ? read_sources(site, words, sources)
			      : memcmp(words, pristine, sizeof(pristine)) == 0;
}

enum xr_sled_state xr_sled_inspect(const struct xr_site *site, const uint8_t *code)
{
	const struct sled_words words = read_words(code);

	if (site->kind > XR_SLED_TYPED_EVENT || site->address % sizeof(uint32_t))
		return XR_SLED_UNKNOWN;
	if (words.at[0] == (is_event(site) ? NOP : pair(PUSH_PAIR, 0, X30)))
		return XR_SLED_FOREIGN;

	bool is_dormant = words.at[0] == BRANCH + word_count(site->kind);

	if (!is_prepared(site, &words))
		return is_dormant && is_pristine(site, &words) ? XR_SLED_PRISTINE : XR_SLED_UNKNOWN;
	if (is_dormant)
		return XR_SLED_PREPARED;
	return words.at[0] == BRANCH + live_start(site, &words) ? XR_SLED_LIVE : XR_SLED_UNKNOWN;
}

static void prepare_event(const struct xr_site *site, struct sled_words *words)
{
	uint32_t sources[3] = { 0 };
	bool typed = site->kind == XR_SLED_TYPED_EVENT;
	uint32_t last = word_count(site->kind) - 1;

	read_sources(site, words, sources);

	uint32_t data = sources[typed], size = sources[typed + 1];

	if (typed)
		words->at[TYPED_SLED_WORDS - 1 + XR_TYPE_REGISTER_WORD] = sources[0];
	words->at[live_start(site, words)] = pair(PUSH_PAIR, X30, data);
	put_call(site, words, site->kind);
	/* The trampoline stores the size where this finds it. No ldp may name a register twice. */
	words->at[last] = pair(POP_PAIR, size == X30 ? XZR : X30, size);
}

static bool is_indirect_branch(uint32_t instruction)
{
	return (instruction & ~(XR_REGISTER_MASK << BASE_SHIFT)) == BR;
}

static bool is_tail_call(uint32_t instruction)
{
	return (instruction & BRANCH_MASK) == BRANCH || is_indirect_branch(instruction);
}

/* The slot for an exit sled before this instruction. That of XR_SLED_TAIL is the pushing form's. */
static uint32_t exit_slot(uint32_t next)
{
	/* x30 is still signed, which an unwinder learns only from the function's own table. The
	 * entry's trampoline sends it there. */
	if (next == RETAA || next == RETAB)
		return XR_SLED_ENTRY;
	if (next == (BR | X16 << BASE_SHIFT) || next == (BR | X17 << BASE_SHIFT))
		return XR_SLED_TAIL;
	return next == RET || is_tail_call(next) ? XR_SLED_EXIT : XR_SLED_TAIL;
}

static void prepare_call(const struct xr_site *site, struct sled_words *words)
{
	uint32_t next = words->at[CALL_SLED_WORDS];
	bool exits = site->kind == XR_SLED_EXIT || site->kind == XR_SLED_TAIL;
	uint32_t slot = exits ? exit_slot(next) : site->kind;
	/* The map of clang 19 and older lists a tail call as a plain exit. FDR records and sleds
	 * number their kinds alike. */
	uint32_t kind = exits && is_tail_call(next) ? XR_SLED_TAIL : site->kind;

	words->at[1] = xr_fdr_word(site->id, (enum xr_fdr_function_kind)kind);
	if (slot == XR_SLED_TAIL) {
		words->at[2] = pair(PUSH_PAIR, X16, X17);
		words->at[CALL_SLED_WORDS - 1] = pair(POP_PAIR, X16, X17);
	}
	words->at[call_start(site, words) - 1] = MOV | X30 << SOURCE_SHIFT | X17;
	put_call(site, words, slot);
}

void xr_sled_prepare(const struct xr_site *site, uint8_t *code)
{
	struct sled_words words = read_words(code);

	if (is_event(site))
		prepare_event(site, &words);
	else
		prepare_call(site, &words);
	memcpy(code, &words, xr_sled_bytes(site->kind));
}

size_t xr_sled_switch(const struct xr_site *site, uint8_t *code, bool on)
{
	const struct sled_words words = read_words(code);

	code[0] = (uint8_t)(on ? live_start(site, &words) : word_count(site->kind));
	return 0;
}

int xr_sled_route(const struct xr_site *site, uint8_t *code, bool captures)
{
	const int word_at = sizeof(uint32_t);

	if (is_event(site) || (code[word_at] >> XR_CAPTURE_BIT & 1) == captures)
		return -1;
	code[word_at] ^= 1 << XR_CAPTURE_BIT;
	return word_at;
}
