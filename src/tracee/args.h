/* args.h: applies the options `args` and `follow_pointers` to a process's modules. It finds the
 * functions that they name, and has a plan made for each (symbols/values/capture.h). */
#ifndef XR_TRACEE_ARGS_H
#define XR_TRACEE_ARGS_H

#include "symbols/pattern.h"
#include "symbols/values/capture.h"
#include "tracee/module_table.h"

struct xr_args_entry {
	char *text; /* as the user gave it */
	struct xr_capture_request request;
	struct xr_pattern *pattern;
};

struct xr_args {
	GArray *entries; /* struct xr_args_entry */
	enum xr_pointer_policy pointer_policy;

	/* Private. */
	GPtrArray *faults;
	GHashTable *plans;    /* a module's first id to its plans */
	GHashTable *captures; /* by signature */
};

/* Takes the values of `args` from option words. Returns one reference. */
struct xr_args *xr_args_new(const char *words, enum xr_pointer_policy policy);
struct xr_args *xr_args_ref(struct xr_args *args);
void xr_args_unref(void *args);

/* The module's struct xr_plan, by id. The first call for a module reads its debug information. */
const GArray *xr_args_plans(struct xr_args *args, const struct xr_module_table *modules,
			    struct xr_module_file *file);

/* What the plan with that signature captures, or NULL if xr_args_plans() has made no such plan. */
const struct xr_capture *xr_args_capture(const struct xr_args *args, uint64_t signature);

/* Returns the oldest fault that has not been taken, for g_free(), or NULL. A fault is bad syntax,
 * or a value that exists in none of a module's functions that its entry names. */
char *xr_args_take_fault(struct xr_args *args);

/* Makes the plans of every module. Returns -EINVAL with the first fault, if there is one. */
int xr_args_check(struct xr_args *args, const struct xr_module_table *modules, GError **error);

/* The same for a program that has no segment yet, from the paths of its files. */
int xr_args_check_files(const char *words, const GPtrArray *paths, GError **error);

#endif
