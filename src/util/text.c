#include "util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static GString *read_limited(const char *path, size_t limit_bytes, GError **error)
{
	FILE *file = fopen(path, "re");
	int cause = file ? 0 : errno;
	g_autoptr(GString) text = g_string_new(NULL);

	if (file) {
		char chunk[BUFSIZ];

		while (text->len <= limit_bytes && !feof(file) && !ferror(file))
			g_string_append_len(text, chunk,
					    (ssize_t)fread(chunk, 1, sizeof(chunk), file));
		cause = ferror(file) ? errno : 0;
		fclose(file);
	}
	if (cause)
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "%s: %s", path,
			    g_strerror(cause));
	else if (text->len > limit_bytes)
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
			    "%s: larger than the limit of %s", path,
			    xr_format_bytes(limit_bytes).text);
	else
		return g_steal_pointer(&text);
	return NULL;
}

char **xr_text_read_lines(const char *path, size_t limit_bytes, GError **error)
{
	g_autoptr(GString) raw = read_limited(path, limit_bytes, error);

	if (!raw)
		return NULL;

	g_autofree char *converted = NULL;
	const char *text = raw->str;
	size_t size_bytes = raw->len;

	if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff"))
		text = converted = g_convert(text, (ssize_t)size_bytes, "UTF-8", "UTF-16", NULL,
					     &size_bytes, NULL);
	if (!text || strlen(text) != size_bytes) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: not a text file", path);
		return NULL;
	}
	if (g_str_has_prefix(text, "\xef\xbb\xbf"))
		text += 3;
	return g_strsplit_set(text, "\r\n", -1);
}

bool xr_text_has_suffix(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       g_ascii_strcasecmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool xr_text_is_unsafe(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c == 0x200e || c == 0x200f || c == 0x61c;
}

void xr_text_append_safe(GString *out, const char *text, ssize_t size_bytes)
{
	const char *end = text + (size_bytes < 0 ? strlen(text) : (size_t)size_bytes);

	while (text < end) {
		const char *plain = text;

		while (text < end && g_ascii_isprint(*text))
			text++;
		g_string_append_len(out, plain, text - plain);
		if (text == end)
			break;

		gunichar c = g_utf8_get_char_validated(text, end - text);
		bool one_byte = c < 0x80 || !g_unichar_validate(c);

		if (c == '\n' || c == '\t')
			g_string_append(out, c == '\n' ? "\\n" : "\\t");
		else if (one_byte)
			g_string_append_printf(out, "\\x%02x", (uint8_t)*text);
		else if (xr_text_is_unsafe(c))
			g_string_append_printf(out, "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
		text = one_byte ? text + 1 : g_utf8_next_char(text);
	}
}

char *xr_text_safe(const char *text)
{
	GString *safe = g_string_new(NULL);

	xr_text_append_safe(safe, text, -1);
	return g_string_free(safe, FALSE);
}

static size_t columns_of(const char *character)
{
	gunichar c = g_utf8_get_char(character);

	return c < 0x80 ? 1 : !g_unichar_iszerowidth(c) + !!g_unichar_iswide(c);
}

size_t xr_text_columns(const char *safe)
{
	size_t columns = 0;

	for (; *safe; safe = g_utf8_next_char(safe))
		columns += columns_of(safe);
	return columns;
}

void xr_text_fit(char *safe, size_t columns)
{
	static const char dots[] = "...";

	if (xr_text_columns(safe) <= columns)
		return;
	for (size_t used = strlen(dots); (used += columns_of(safe)) <= columns;)
		safe = g_utf8_next_char(safe);
	memcpy(safe, dots, sizeof(dots));
}

struct xr_formatted xr_format_ns(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct xr_formatted out;
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;

	int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;

	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[unit]);
	return out;
}

struct xr_formatted xr_format_count(uint64_t count)
{
	struct xr_formatted out = { "" };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *at = out.text;

	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return out;
}

struct xr_formatted xr_format_bytes(uint64_t size_bytes)
{
	struct xr_formatted out;
	g_autofree char *sized = g_format_size_full(size_bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *plain_space = g_utf8_normalize(sized, -1, G_NORMALIZE_ALL);

	g_strlcpy(out.text, plain_space, sizeof(out.text));
	return out;
}

struct xr_formatted xr_format_percent(double part, double whole)
{
	struct xr_formatted out = { "-" };

	if (whole > 0)
		snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * part / whole);
	return out;
}

struct xr_formatted xr_format_utc(uint64_t realtime_ns)
{
	struct xr_formatted out;
	time_t seconds = (time_t)(realtime_ns / 1000 / G_USEC_PER_SEC);
	struct tm parts;
	size_t length = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(out.text + length, sizeof(out.text) - length, ".%06" PRIu64 "Z",
		 realtime_ns / 1000 % G_USEC_PER_SEC);
	return out;
}
