/* text.h: reads text files, escapes untrusted text for a terminal, and formats numbers for people.
 */
#ifndef XR_UTIL_TEXT_H
#define XR_UTIL_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The lines of a text file of at most `limit_bytes`, whatever ends them, without a BOM. UTF-16 with
 * a BOM is converted. Free with g_strfreev(). */
char **xr_text_read_lines(const char *path, size_t limit_bytes, GError **error);

/* Whether the text ends in `suffix`, in any letter case. */
bool xr_text_has_suffix(const char *text, const char *suffix);

/* Whether the character is a control, or changes the line or the direction of the text after it. */
bool xr_text_is_unsafe(gunichar c);

/* Appends text that is safe on a terminal and stays on one line: control and bidirectional
 * characters, and bytes that are not UTF-8, become \n, \x1b, \u202e and so on. A negative size
 * means up to the NUL. */
void xr_text_append_safe(GString *out, const char *text, ssize_t size_bytes);

/* The same as a new string, for g_free(). */
char *xr_text_safe(const char *text);

/* How many terminal columns the text takes. `safe` comes from xr_text_safe(). */
size_t xr_text_columns(const char *safe);

/* Cuts safe text in place to at most `columns` (4 or more), ending it with "..." if it was cut. */
void xr_text_fit(char *safe, size_t columns);

/* Returned by value, so that printf("%s", xr_format_ns(ns).text) needs no cleanup. */
struct xr_formatted {
	char text[40];
};

struct xr_formatted xr_format_ns(uint64_t ns);		  /* 812 ns, 1.25 us, 14.2 ms, 3.00 s */
struct xr_formatted xr_format_count(uint64_t count);	  /* 1,234,567 */
struct xr_formatted xr_format_bytes(uint64_t size_bytes); /* 1.5 MiB */
struct xr_formatted xr_format_percent(double part, double whole); /* 12.5%; "-" of nothing */
struct xr_formatted xr_format_utc(uint64_t realtime_ns);	  /* 2025-01-31T12:00:00.000000Z */

#endif
