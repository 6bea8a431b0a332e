#include "symbols/glob_filter.h"

#include <string.h>

/* The first ten bits are the digits. */
enum {
	FIRST_UPPER_BIT = 10,
	FIRST_LOWER_BIT = 36,
	UNDERSCORE_BIT = 62,
};

#define OTHER_BYTES (UINT64_C(1) << 63)
#define ALL_BYTES UINT64_MAX

static inline uint64_t bit_of(char byte)
{
	if (byte >= 'a' && byte <= 'z')
		return UINT64_C(1) << (FIRST_LOWER_BIT + byte - 'a');
	if (byte >= '0' && byte <= '9')
		return UINT64_C(1) << (byte - '0');
	if (byte >= 'A' && byte <= 'Z')
		return UINT64_C(1) << (FIRST_UPPER_BIT + byte - 'A');
	return byte == '_' ? UINT64_C(1) << UNDERSCORE_BIT : OTHER_BYTES;
}

/* The locale decides what else is in a range: other scripts' digits, or letters of either case. */
static uint64_t range_of(char first, char last)
{
	if (g_ascii_isdigit(first) && g_ascii_isdigit(last) && first <= last)
		return (2 * bit_of(last) - bit_of(first)) | OTHER_BYTES;
	return ALL_BYTES;
}

/* What the set accepts whose `count` bytes, without the brackets, are at `members`. */
static uint64_t set_of(const char *members, size_t count)
{
	uint64_t accepted = *members == '!' || *members == '^' ? ALL_BYTES : 0;

	for (size_t i = 0; i < count; i++)
		accepted |= members[i] == '-' && i > 0 && i + 1 < count
				    ? range_of(members[i - 1], members[i + 1])
				    : bit_of(members[i]);
	return accepted;
}

/* The bytes between the brackets of the set at `at`, or 0 if it holds a class, an escape or a
 * bracket, or has no end. */
static size_t simple_set_bytes(const char *at)
{
	const size_t count = strcspn(at + 1, "[]\\");

	return at[count + 1] == ']' && !(count == 1 && strchr("!^", at[1])) ? count : 0;
}

static void add_step(struct xr_glob_filter *filter, uint64_t accepted)
{
	g_array_append_val(filter->steps, accepted);
	if (!(accepted & (accepted - 1)))
		filter->characters |= accepted;
}

/* Stopping early, at an escape or an unusual set, only lets more names pass. */
void xr_glob_filter_init(struct xr_glob_filter *filter, const char *glob)
{
	*filter = (struct xr_glob_filter){ 0 };
	if (!strpbrk(glob, "*?["))
		return;
	filter->steps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (const char *at = glob; *at && *at != '\\'; at++) {
		if (*at == '[') {
			const size_t count = simple_set_bytes(at);

			if (!count)
				return;
			add_step(filter, set_of(at + 1, count));
			at += count + 1;
		} else if (*at == '?') {
			add_step(filter, ALL_BYTES);
		} else if (bit_of(*at) != OTHER_BYTES) {
			add_step(filter, bit_of(*at));
		}
	}
}

void xr_glob_filter_fini(struct xr_glob_filter *filter)
{
	g_clear_pointer(&filter->steps, g_array_unref);
}

uint64_t xr_glob_filter_characters(const char *name)
{
	uint64_t characters = 0;

	for (; *name; name++)
		characters |= bit_of(*name);
	return characters;
}

bool xr_glob_filter_passes(const struct xr_glob_filter *filter, const char *name)
{
	const unsigned count = filter->steps ? filter->steps->len : 0;
	unsigned done = 0;

	for (; *name && done < count; name++)
		done += (g_array_index(filter->steps, uint64_t, done) & bit_of(*name)) != 0;
	return done == count;
}
