/* filter.h: matches the globs of the options `only` and `skip` against a process's function names.
 */
#ifndef XR_TRACEE_FILTER_H
#define XR_TRACEE_FILTER_H

#include "tracee/module_table.h"

struct xr_filter {
	bool has_only; /* even an empty list chooses nothing else */
	GPtrArray *only;
	GPtrArray *skip;
	uint64_t budget_ppm;
};

/* Parses a selection's words. Where those name no function, or no budget, the process's startup
 * options apply. It fails if an @file cannot be used, and the filter then chooses nothing. */
int xr_filter_init(struct xr_filter *filter, const char *words, const struct xr_identity *identity,
		   GError **error);
void xr_filter_fini(struct xr_filter *filter);

bool xr_filter_needs_names(const struct xr_filter *filter);

/* The module's chosen functions, as a bitmap for g_free(). */
uint8_t *xr_filter_choose(const struct xr_filter *filter, struct xr_module_file *entry);

/* Appends a sentence, with near names, if the glob matches no function of any module so far. */
void xr_glob_check(const char *key, const char *glob, const struct xr_module_table *modules,
		   GString *report);

/* The same for each of the filter's globs. */
void xr_filter_check(const struct xr_filter *filter, const struct xr_module_table *modules,
		     GString *report);

#endif
