/* function_table.h: the functions of a trace. It decides which ids, of any process, are the same
 * function, labels the functions that share a name, and keeps the patterns that the user gave.
 *
 * Within one build of a module, each address is a function. Addresses change from build to build,
 * so across builds it compares the module's base name, the source file and the symbol. */
#ifndef XR_TRACE_FUNCTION_TABLE_H
#define XR_TRACE_FUNCTION_TABLE_H

#include "symbols/pattern_set.h"
#include "trace/function.h"

struct xr_function_table {
	GPtrArray *functions; /* struct xr_function, by index */
	GHashTable *by_place; /* a cache that naming.c fills: for each module, a table by address */

	/* Private. */
	double clock_step_ns; /* this and the next are for resolution.c */
	uint64_t coarse_below_ns;
	bool by_id;
	GHashTable *by_key;  /* the set of each key's first function */
	GHashTable *by_name; /* the first function of each name */

	/* These three hold only the keys and names that have more than one address or function. */
	GHashTable
		*addresses; /* from a build and a key to a GArray of the addresses with that key */
	GHashTable *twins;  /* functions after the first, by their number and key */
	GHashTable *namesakes; /* by name */

	GHashTable *patterns; /* by their text */
	GHashTable *sets;     /* struct xr_pattern_set, by the array of their texts */
	GStringChunk *labels;
};

/* With `by_id`, functions are the same if their ids and names are, and they get no tags. */
void xr_function_table_init(struct xr_function_table *table, bool by_id);
void xr_function_table_fini(struct xr_function_table *table);

/* Returns the function with these names, which is added if it is new. `build` is any text that
 * stands for one build of its module. */
struct xr_function *xr_function_table_add(struct xr_function_table *table, uint32_t id,
					  struct xr_function_names *names, const char *build);

/* Whether it is their files that tell the functions of this one's name apart. */
bool xr_function_is_told_by_file(const struct xr_function *function);

/* The table's pattern for this text. It matches whole names until it is resolved; see resolve.h. */
struct xr_pattern *xr_function_table_pattern(struct xr_function_table *table, const char *text);

/* Whether the function matches that pattern. */
bool xr_function_matches(const struct xr_function *function, const char *text);

/* A new set of the table's patterns for these strings. */
struct xr_pattern_set *xr_function_table_new_set(struct xr_function_table *table,
						 const GPtrArray *texts);

/* Whether the function matches any of them. `texts` may be NULL. The table remembers a long array
 * by its address, so that must not be changed afterwards. */
bool xr_function_matches_any(const struct xr_function *function, GPtrArray *texts);

#endif
