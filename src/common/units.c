#include "common/units.h"

#include <errno.h>
#include <string.h>

struct unit {
	const char *name;
	uint64_t scale;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

bool xr_word_equals(const char *text, size_t length, const char *word)
{
	for (size_t i = 0; i < length; i++)
		if (!word[i] || xr_ascii_lower(text[i]) != xr_ascii_lower(word[i]))
			return false;
	return !word[length];
}

int xr_parse_switch(const char *text, bool *is_on)
{
	static const char *const pairs[][2] = {
		{ "off", "on" }, { "no", "yes" },	  { "false", "true" },	     { "0", "1" },
		{ "n", "y" },	 { "disable", "enable" }, { "disabled", "enabled" },
	};

	for (size_t i = 0; i < sizeof(pairs) / sizeof(pairs[0]); i++)
		for (int value = 0; value < 2; value++)
			if (xr_word_equals(text, strlen(text), pairs[i][value])) {
				*is_on = value;
				return 0;
			}
	return -EINVAL;
}

/* `units` ends with a NULL name. */
static int parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
	unsigned __int128 digits = 0;
	uint64_t divisor = 1;

	if (!is_digit(text[text[0] == '.']))
		return -EINVAL;
	for (; is_digit(*text); text++) {
		digits = digits * 10 + (unsigned)(*text - '0');
		if (digits > UINT64_MAX)
			return -ERANGE;
	}
	if (*text == '.') {
		for (text++; is_digit(*text); text++) {
			if (divisor == XR_NS_PER_S)
				continue;
			digits = digits * 10 + (unsigned)(*text - '0');
			divisor *= 10;
		}
	}
	text += *text == ' ' && text[1];
	for (; units->name; units++) {
		if (!xr_word_equals(text, strlen(text), units->name))
			continue;
		if (__builtin_mul_overflow(digits, units->scale, &digits) ||
		    digits / divisor > UINT64_MAX)
			return -ERANGE;
		*result = (uint64_t)(digits / divisor);
		return 0;
	}
	return -EINVAL;
}

int xr_parse_count(const char *text, uint64_t *count)
{
	static const struct unit units[] = { { "", 1 }, { NULL, 0 } };

	return strchr(text, '.') ? -EINVAL : parse_scaled(text, units, count);
}

int xr_parse_size(const char *text, uint64_t *size_bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },	       { "K", 1 << 10 },   { "KB", 1 << 10 },
		{ "KiB", 1 << 10 }, { "M", 1 << 20 },  { "MB", 1 << 20 },  { "MiB", 1 << 20 },
		{ "G", 1 << 30 },   { "GB", 1 << 30 }, { "GiB", 1 << 30 }, { NULL, 0 },
	};

	return parse_scaled(text, units, size_bytes);
}

int xr_parse_duration(const char *text, uint64_t *duration_ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", XR_NS_PER_US },
		{ "µs", XR_NS_PER_US },
		{ "ms", XR_NS_PER_MS },
		{ "s", XR_NS_PER_S },
		{ "m", 60 * XR_NS_PER_S },
		{ "h", 3600 * XR_NS_PER_S },
		{ NULL, 0 },
	};

	return parse_scaled(strcmp(text, "0") == 0 ? "0s" : text, units, duration_ns);
}

int xr_parse_percent(const char *text, uint64_t *ppm)
{
	static const struct unit units[] = { { "%", 10000 }, { NULL, 0 } };

	return parse_scaled(text, units, ppm);
}
