/* glob_filter.h: a quick test that rules out most names that a glob does not match.
 *
 * Each letter, digit, underscore, '?' and simple set such as [0-9] in the glob needs one character
 * of the name. The filter passes a name that has such characters in that order, with anything
 * between them. So it also passes a name if the glob matches only a part of it, such as the name
 * without its template arguments. Characters are sets of bits, with one bit for all other bytes. */
#ifndef XR_SYMBOLS_GLOB_FILTER_H
#define XR_SYMBOLS_GLOB_FILTER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_glob_filter {
	uint64_t characters; /* a name that lacks any of these does not pass */
	GArray *steps;	     /* uint64_t: the characters that each step accepts; NULL for none */
};

/* For a text without wildcards, the filter passes every name. */
void xr_glob_filter_init(struct xr_glob_filter *filter, const char *glob);
void xr_glob_filter_fini(struct xr_glob_filter *filter);

/* The characters that a name has. Comparing them with a filter's is quicker than the next. */
uint64_t xr_glob_filter_characters(const char *name);

/* True if the name matches the glob, or equals it, and for a few other names. */
bool xr_glob_filter_passes(const struct xr_glob_filter *filter, const char *name);

#endif
