/* pattern.h: decides which functions a user means by a name or a glob. Every option and flag that
 * names functions goes through here, when recording and when reading.
 *
 * There are several ways to read a pattern, from strict to loose. xr_pattern_resolve() looks at all
 * the functions there are, and settles on the strictest way that finds any. So "flush" means
 * Cache::flush() only where no function is called plain flush(). */
#ifndef XR_SYMBOLS_PATTERN_H
#define XR_SYMBOLS_PATTERN_H

#include "symbols/function_names.h"

/* Each includes those before it. */
enum xr_looseness {
	XR_BY_SHORT_NAME, /* "leveldb::DB::Put", "leveldb::*" */
	XR_BY_FULL_NAME,  /* "store(int)", or the symbol */
	XR_BY_LABEL,	  /* as in a report: "flush [disk.c]", "Map<...>::get(...)"; or an alias */
	XR_BY_STEM,	  /* "Map::get" for Map<int>::get(), "mix" for mix.avx2 */
	XR_BY_INNER_NAME, /* "DB::Put", "Put" */
	XR_NO_MATCH,
};

struct xr_pattern {
	char *text;
	enum xr_looseness looseness; /* the way that it is read */
	bool is_found;		     /* xr_pattern_resolve() found a function */
	bool is_ambiguous;	     /* it could mean several names, and so matches none */

	/* Private. */
	enum xr_looseness strictest;
	enum xr_looseness best;	 /* the strictest way in which a function has matched */
	unsigned resolved_among; /* that many functions */
	char *name;		 /* the text without its tags */
	char *dots_glob;   /* the name with a wildcard for each "...", or NULL if it has none */
	char *word;	   /* a part that every matching name has; it speeds up the search */
	GPtrArray *tags;   /* strings, each from a " [TAG]" at the text's end */
	GHashTable *stems; /* strings: what the best match found, if it is loose; may be NULL */
};

/* Until it is resolved, the pattern is read in the way `strictest`, and never more strictly.
 * Options for recording start at XR_BY_SHORT_NAME, and flags for reading at XR_BY_FULL_NAME. */
struct xr_pattern *xr_pattern_new(const char *text, enum xr_looseness strictest);
void xr_pattern_free(void *pattern);

/* `functions` holds struct xr_function_names. Call it again when more have been added. */
void xr_pattern_resolve(struct xr_pattern *pattern, const GPtrArray *functions);

/* The two steps of resolving, for pattern_set.h. The first looks at one more function, and returns
 * whether that could change the pattern's meaning. The second sets the public fields, and returns
 * whether a pattern that was already found has another meaning now. */
bool xr_pattern_consider(struct xr_pattern *pattern, struct xr_function_names *function);
bool xr_pattern_conclude(struct xr_pattern *pattern);

/* Whether no further function can change what the pattern means. */
static inline bool xr_pattern_is_settled(const struct xr_pattern *pattern)
{
	return pattern->is_found && pattern->looseness == pattern->strictest;
}

bool xr_pattern_matches(const struct xr_pattern *pattern, struct xr_function_names *function);

/* Whether the function matches in any way at all. */
bool xr_pattern_could_match(const struct xr_pattern *pattern, struct xr_function_names *function);

/* The names that a loose match found, as "a, b, c and 4 more", for g_free(). NULL if the pattern
 * gives whole names, or is a glob. */
char *xr_pattern_list_candidates(const struct xr_pattern *pattern);

#endif
