/* units.h: words, sizes, durations and percentages as users type them. Nothing here allocates or
 * depends on the locale. A quantity is a decimal number, which may have a fraction, and its unit.
 * Each parser returns 0, -EINVAL, or -ERANGE for a value past 64 bits. */
#ifndef XR_COMMON_UNITS_H
#define XR_COMMON_UNITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XR_NS_PER_US UINT64_C(1000)
#define XR_NS_PER_MS UINT64_C(1000000)
#define XR_NS_PER_S UINT64_C(1000000000)

/* Unlike tolower(), which turns "I" into a dotless i under a Turkish locale. */
static inline char xr_ascii_lower(char c)
{
	return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Whether the `length` bytes at `text` spell `word`, in any letter case. */
bool xr_word_equals(const char *text, size_t length, const char *word);

/* on, yes, true, 1 and the like, or their opposites, in any letter case. */
int xr_parse_switch(const char *text, bool *is_on);

/* A whole number with no unit. */
int xr_parse_count(const char *text, uint64_t *count);

/* Bytes, or K, M or G (powers of 1024, in either case, with or without B or iB). */
int xr_parse_size(const char *text, uint64_t *size_bytes);

/* ns, us, ms, s, m or h. Only 0 may go without a unit. */
int xr_parse_duration(const char *text, uint64_t *duration_ns);

/* "5%" gives 50000 parts per million. */
int xr_parse_percent(const char *text, uint64_t *ppm);

#endif
