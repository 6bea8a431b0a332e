#include "tracee/args.h"

#include "patcher/sled.h"
#include "util/errors.h"

#include <string.h>

/* How one entry fares in one module. */
struct entry_result {
	bool has_worked;
	char *fault; /* the first */
};

struct module_planner {
	struct xr_args *args;
	struct xr_module_file *file;
	struct xr_prototype_finder finder;
	struct entry_result *results;
	uint64_t *sled_ends; /* of each function's entry sled; NULL until first used */
};

static void free_entry(void *pointer)
{
	struct xr_args_entry *entry = pointer;

	g_free(entry->text);
	xr_capture_request_fini(&entry->request);
	xr_pattern_free(entry->pattern);
}

static void add_fault(struct xr_args *args, const char *text, const char *fault)
{
	g_ptr_array_add(args->faults, g_strdup_printf("args '%s': %s", text, fault));
}

static void add_entry(struct xr_args *args, const char *text)
{
	g_autoptr(GError) error = NULL;
	struct xr_args_entry entry;

	if (!xr_capture_request_parse(text, &entry.request, &error)) {
		add_fault(args, text, error->message);
		xr_capture_request_fini(&entry.request);
		return;
	}
	entry.text = g_strdup(text);
	entry.pattern = xr_pattern_new(entry.request.function, XR_BY_SHORT_NAME);
	g_array_append_val(args->entries, entry);
}

struct xr_args *xr_args_new(const char *words, enum xr_pointer_policy policy)
{
	struct xr_args *args = g_rc_box_new(struct xr_args);
	struct xr_option_word word;

	*args = (struct xr_args){
		.entries = g_array_new(FALSE, FALSE, sizeof(struct xr_args_entry)),
		.pointer_policy = policy,
		.faults = g_ptr_array_new_with_free_func(g_free),
		.plans = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.captures = g_hash_table_new_full(NULL, NULL, NULL, xr_capture_free),
	};
	g_array_set_clear_func(args->entries, free_entry);
	while (xr_options_next(&words, &word))
		if (!word.fault && *word.value && strcmp(word.key, "args") == 0)
			add_entry(args, word.value);
	return args;
}

struct xr_args *xr_args_ref(struct xr_args *args)
{
	return g_rc_box_acquire(args);
}

static void clear_args(void *pointer)
{
	struct xr_args *args = pointer;

	g_array_unref(args->entries);
	g_ptr_array_unref(args->faults);
	g_hash_table_unref(args->plans);
	g_hash_table_unref(args->captures);
}

void xr_args_unref(void *args)
{
	g_rc_box_release_full(args, clear_args);
}

static struct xr_args_entry *entry_at(const struct xr_args *args, guint index)
{
	return &g_array_index(args->entries, struct xr_args_entry, index);
}

static uint64_t sled_end_of(struct module_planner *planner,
			    const struct xr_module_function *function)
{
	const struct xr_module_file *file = planner->file;

	if (!planner->sled_ends) {
		planner->sled_ends = g_new0(uint64_t, file->ids);
		for (struct xr_map_walk walk = { 0 };
		     xr_map_next(xr_binary_map(file->binary), &walk) && walk.sled.id <= file->ids;)
			if (walk.sled.kind == XR_SLED_ENTRY || walk.sled.kind == XR_SLED_ENTRY_ARG)
				planner->sled_ends[walk.sled.id - 1] =
					walk.sled.address + xr_sled_bytes(walk.sled.kind);
	}
	return MAX(planner->sled_ends[function->index], function->address);
}

static void note_fault(struct entry_result *result, const struct xr_module_function *function,
		       const char *fault)
{
	if (!result->fault)
		result->fault = g_strdup_printf("in %s, %s", function->names->short_name, fault);
}

/* Whether the pattern names the function, or the one that a compiler has copied it from. Callers
 * may use only the copy, such as f.specialized.1 or f.constprop.0, although f is there too. */
static bool names_function_or_original(const struct xr_pattern *pattern,
				       struct xr_function_names *names)
{
	const char *suffix = strchr(names->symbol, '.');

	if (xr_pattern_matches(pattern, names))
		return true;
	if (!suffix)
		return false;

	g_autofree char *symbol = g_strndup(names->symbol, (size_t)(suffix - names->symbol));
	struct xr_function_names *original = xr_names_new(symbol, NULL);

	xr_names_set_file(original, names->file);
	xr_names_set_place(original, names->module_path, 0);

	bool matches = xr_pattern_matches(pattern, original);

	xr_names_unref(original);
	return matches;
}

/* Returns NULL if no entry names the function. */
static struct xr_capture *plan_function(struct module_planner *planner,
					const struct xr_module_function *function)
{
	const struct xr_args *args = planner->args;
	struct xr_prototype found = { 0 }, *prototype = NULL;
	struct xr_capture *capture = NULL;

	for (guint i = 0; i < args->entries->len; i++) {
		g_autoptr(GError) error = NULL;

		if (!names_function_or_original(entry_at(args, i)->pattern, function->names))
			continue;
		if (planner->file->flags & XR_MODULE_HOOKED) {
			note_fault(&planner->results[i], function,
				   "values need sleds, and -finstrument-functions makes none");
			continue;
		}
		if (!capture) {
			capture = xr_capture_new();
			if (xr_prototype_find(&planner->finder, function->address,
					      sled_end_of(planner, function), &found))
				prototype = &found;
		}
		if (xr_capture_add(capture, prototype, &entry_at(args, i)->request, &error))
			planner->results[i].has_worked = true;
		else
			note_fault(&planner->results[i], function, error->message);
	}
	if (capture)
		xr_capture_finish(capture, prototype, planner->file->first_id + function->index,
				  args->pointer_policy);
	g_clear_pointer(&found.parameters, g_array_unref);
	return capture;
}

static void plan_module(struct xr_args *args, struct xr_module_file *file, GArray *plans)
{
	struct module_planner planner = { args, file,
					  .results =
						  g_new0(struct entry_result, args->entries->len) };
	const GArray *functions = xr_module_file_functions(file);

	xr_prototype_finder_init(&planner.finder, file->binary);
	for (guint i = 0; i < functions->len && plans->len <= XR_MAX_PLANS; i++) {
		struct xr_capture *capture = plan_function(
			&planner, &g_array_index(functions, struct xr_module_function, i));

		if (!capture)
			continue;
		g_array_append_val(plans, capture->plan);
		g_hash_table_insert(
			args->captures,
			(void *)xr_signature(capture->plan.head.id, capture->plan.head.hash),
			capture);
	}
	if (plans->len > XR_MAX_PLANS) {
		g_ptr_array_add(args->faults,
				g_strdup_printf("args names over %d functions of %s; name fewer",
						XR_MAX_PLANS, file->path));
		g_array_set_size(plans, XR_MAX_PLANS);
	}
	for (guint i = 0; i < args->entries->len; i++) {
		if (planner.results[i].fault && !planner.results[i].has_worked)
			add_fault(args, entry_at(args, i)->text, planner.results[i].fault);
		g_free(planner.results[i].fault);
	}
	xr_prototype_finder_fini(&planner.finder);
	g_free(planner.results);
	g_free(planner.sled_ends);
}

const GArray *xr_args_plans(struct xr_args *args, const struct xr_module_table *modules,
			    struct xr_module_file *file)
{
	GArray *plans = g_hash_table_lookup(args->plans, GUINT_TO_POINTER(file->first_id));

	if (plans)
		return plans;
	plans = g_array_new(FALSE, FALSE, sizeof(struct xr_plan));
	g_hash_table_insert(args->plans, GUINT_TO_POINTER(file->first_id), plans);
	for (guint i = 0; i < args->entries->len; i++)
		xr_pattern_resolve(entry_at(args, i)->pattern, xr_module_table_names(modules));
	if (args->entries->len && file->binary)
		plan_module(args, file, plans);
	return plans;
}

const struct xr_capture *xr_args_capture(const struct xr_args *args, uint64_t signature)
{
	return g_hash_table_lookup(args->captures, (void *)signature);
}

char *xr_args_take_fault(struct xr_args *args)
{
	return args->faults->len ? g_ptr_array_steal_index(args->faults, 0) : NULL;
}

int xr_args_check(struct xr_args *args, const struct xr_module_table *modules, GError **error)
{
	for (guint i = 0; i < modules->entries->len && args->entries->len; i++)
		xr_args_plans(args, modules, xr_module_table_at(modules, i));

	g_autofree char *fault = xr_args_take_fault(args);

	return fault ? xr_fail(error, EINVAL, "%s", fault) : 0;
}

int xr_args_check_files(const char *words, const GPtrArray *paths, GError **error)
{
	struct xr_args *args = xr_args_new(words, XR_POINTERS_AUTO);
	struct xr_module_table modules;

	xr_module_table_init_from_files(&modules, paths);

	int result = xr_args_check(args, &modules, error);

	xr_module_table_fini(&modules);
	xr_args_unref(args);
	return result;
}
