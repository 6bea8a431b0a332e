/* filter.h: matches the globs of the options `only` and `skip` against a process's function names.
 */
#ifndef XR_TRACEE_FILTER_H
#define XR_TRACEE_FILTER_H

#include "symbols/pattern_set.h"
#include "tracee/args.h"
#include "tracee/module_table.h"

struct xr_filter {
	bool has_only; /* even an empty list chooses nothing else */
	struct xr_pattern_set *only;
	struct xr_pattern_set *skip;
	uint64_t budget_ppm;
	bool waits;
	struct xr_args *args;
	bool has_own_args; /* they are from the selection's words */

	/* Private. */
	struct xr_wait_set chosen_waits;
	struct xr_filter_choice *latest;
};

/* Parses a selection's words. Where those name no function, or no budget, waits or args, the
 * process's startup options apply. It fails if an @file cannot be used, and the filter then chooses
 * nothing.
 */
int xr_filter_init(struct xr_filter *filter, const char *words, const struct xr_identity *identity,
		   GError **error);
void xr_filter_fini(struct xr_filter *filter);

bool xr_filter_needs_names(const struct xr_filter *filter);

/* The module's chosen functions, as a bitmap for g_free(). */
uint8_t *xr_filter_choose(const struct xr_filter *filter, const struct xr_module_table *modules,
			  struct xr_module_file *entry);

/* The chosen blocking library calls. `skip` applies to them, and `only` does not. */
struct xr_wait_set xr_filter_choose_waits(const struct xr_filter *filter);

/* Whether a new module has changed what a pattern means since the last call. "init" no longer means
 * Cache::init() once a library brings a plain init(), so the other modules must be chosen again. */
bool xr_filter_take_change(struct xr_filter *filter);

/* Appends a sentence, with the cause, if the pattern matches no function of any module so far,
 * nor, with `waits`, a blocking library call. */
void xr_glob_check(const char *key, struct xr_pattern *pattern,
		   const struct xr_module_table *modules, bool waits, GString *report);

/* The same for the filter's globs. Of many that fail, it names the first few and counts the rest.
 */
void xr_filter_check(const struct xr_filter *filter, const struct xr_module_table *modules,
		     GString *report);

#endif
