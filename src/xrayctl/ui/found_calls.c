#include "xrayctl/ui/found_calls.h"

#include "analysis/value_text.h"
#include "util/text.h"
#include "wording/remarks.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/lines.h"
#include "xrayctl/ui/place.h"

#include <stdio.h>

enum {
	LISTED_FUNCTIONS = 5, /* above the table */
};

struct call_printer {
	const struct xr_found_output *output;
	struct xr_table *table;
	bool shows_pid;
	bool shows_function;
};

/* The calls, until the JSON is printed. */
struct waiting_calls {
	struct xr_call_list *list;
	GError **error;
	bool good;
};

/* Returns struct xr_queried_function, for those that were called. */
static GPtrArray *called_functions(const struct xr_call_query *query)
{
	GPtrArray *called = g_ptr_array_new();

	for (unsigned i = 0; i < query->functions->len; i++) {
		struct xr_queried_function *entry =
			&g_array_index(query->functions, struct xr_queried_function, i);

		if (entry->function)
			g_ptr_array_add(called, entry);
	}
	return called;
}

static void print_function(const struct xr_queried_function *entry)
{
	g_autofree char *source = xr_function_source(entry->function);
	g_autoptr(GString) text = g_string_new(entry->function->label);

	if (source)
		g_string_append_printf(text, " at %s", source);
	for (unsigned i = 0; i < entry->types->len; i++) {
		const struct xr_value_type *type = entry->types->pdata[i];

		g_string_append_printf(text, "%s%s%s%s%s", i ? ", " : ": ", type->name,
				       *type->type_name ? " (" : "", type->type_name,
				       *type->type_name ? ")" : "");
	}

	g_autofree char *safe = xr_text_safe(text->str);

	puts(safe);
}

static void print_functions(const GPtrArray *called)
{
	for (unsigned i = 0; i < MIN(called->len, LISTED_FUNCTIONS); i++)
		print_function(called->pdata[i]);
	if (called->len > LISTED_FUNCTIONS)
		printf("and %s more functions\n",
		       xr_format_count(called->len - LISTED_FUNCTIONS).text);
	putchar('\n');
}

static void print_summary(const struct xr_found_output *output, uint64_t more)
{
	const struct xr_call_query *query = output->query;

	if (more)
		printf("and %s more\n", xr_format_count(more).text);
	if (query->conditions)
		printf("\n%s of %s calls match.\n", xr_format_count(query->found).text,
		       xr_format_count(query->calls).text);
	else
		printf("\n%s call%s.\n", xr_format_count(query->calls).text,
		       query->calls == 1 ? "" : "s");
	if (query->omitted_annotations)
		printf("Only a call's first %d annotations are read, so %s were not; 'xrayctl "
		       "tree' shows them.\n",
		       XR_MAX_ANNOTATIONS, xr_format_count(query->omitted_annotations).text);
}

static void add_function(const struct xr_queried_function *entry, json_object *object)
{
	xr_json_string(object, "name", entry->function->name);
	xr_json_string(object, "label", entry->function->label);
	xr_place_add_json(entry->function, object);
	xr_json_number(object, "calls", entry->calls);

	json_object *types = xr_json_object(object, "types");

	for (unsigned i = 0; i < entry->types->len; i++) {
		const struct xr_value_type *type = entry->types->pdata[i];
		g_autofree char *name = g_utf8_make_valid(type->name, -1);

		xr_json_string(types, name, *type->type_name ? type->type_name : NULL);
	}
}

static void add_summary(const struct xr_found_output *output, uint64_t more, json_object *root)
{
	g_autoptr(GPtrArray) called = called_functions(output->query);
	json_object *functions = xr_json_array(root, "functions");

	for (unsigned i = 0; i < called->len; i++)
		add_function(called->pdata[i], xr_json_object(functions, NULL));
	xr_json_number(root, "matched_calls", output->query->found);
	xr_json_number(root, "omitted", more);
	xr_json_number(root, "omitted_annotations", output->query->omitted_annotations);
	xr_caveats_add_json(output->trace, root);
}

static bool add_row(void *data, const struct xr_found_call *call)
{
	struct call_printer *printer = data;
	struct xr_table *table = printer->table;
	g_autoptr(GString) values = g_string_new(NULL);

	xr_table_add(table, xr_lines_moment(call->line.start_ns).text);
	xr_table_add_ns(table, call->line.total_ns);
	if (printer->shows_pid)
		xr_table_addf(table, "%u", call->thread->process->pid);
	xr_table_addf(table, "%u", call->thread->tid);
	if (printer->output->shows_source)
		xr_place_add_cell(call->line.function, table);
	if (printer->shows_function)
		xr_table_add(table, call->line.function->short_name);
	xr_line_add_remarks(values, &call->line, false);
	for (unsigned i = 0; call->annotations && i < call->annotations->marks->len; i++) {
		g_autofree char *text = xr_mark_describe(call->annotations->marks->pdata[i]);

		g_string_append_printf(values, "  %s", text);
	}
	xr_table_add(table, values->len ? values->str + strspn(values->str, " ") : "-");
	return !ferror(stdout);
}

static void add_call(const struct xr_found_call *call, json_object *object)
{
	const struct xr_line *line = &call->line;

	xr_json_string(object, "name", line->function->name);
	xr_lines_add_thread(call->thread, object);
	xr_json_number(object, "start_ns", line->start_ns);
	xr_json_number(object, "duration_ns", line->total_ns);
	xr_json_string(object, "state", xr_call_state(line->flags));
	if (line->flags & XR_CALL_ARGUMENT)
		xr_json_number(object, "argument", line->argument);
	xr_json_object(object, "args");
	xr_json_string(object, "result", NULL);
	xr_values_add_json(line->values, object);
	xr_annotations_add_json(call->annotations, object);
}

static bool stream_call(void *stream, const struct xr_found_call *call)
{
	add_call(call, xr_json_next(stream));
	return !ferror(stdout);
}

static void stream_calls(struct xr_json_stream *stream, void *data)
{
	struct waiting_calls *waiting = data;

	waiting->good = xr_call_list_visit(waiting->list, stream_call, stream, waiting->error);
}

static uint64_t past_limit(const struct xr_found_output *output, const struct xr_call_list *list)
{
	return list->limit ? output->query->found - MIN(output->query->found, list->limit) : 0;
}

static bool print_json_calls(const struct xr_found_output *output, struct xr_call_list *list,
			     GError **error)
{
	struct waiting_calls waiting = { .list = list, .error = error };
	json_object *root = json_object_new_object();

	xr_json_fill_later(xr_json_array(root, "calls"), stream_calls, &waiting, NULL);
	add_summary(output, past_limit(output, list), root);
	xr_json_finish(root);
	return waiting.good;
}

bool xr_found_print_calls(const struct xr_found_output *output, struct xr_call_list *list,
			  GError **error)
{
	g_autoptr(GPtrArray) called = called_functions(output->query);
	struct call_printer printer = { output, .shows_pid = output->trace->processes->len > 1,
					.shows_function = called->len > 1 };

	if (output->json)
		return print_json_calls(output, list, error);

	g_autofree char *headings =
		g_strconcat(">start|>duration|", printer.shows_pid ? ">pid|" : "", ">thread|",
			    output->shows_source ? "source|" : "",
			    printer.shows_function ? "function|" : "", "values", NULL);

	print_functions(called);
	printer.table = xr_table_new(headings);

	bool good = xr_call_list_visit(list, add_row, &printer, error);

	xr_table_finish(printer.table);
	if (!good)
		return false;
	print_summary(output, past_limit(output, list));
	xr_caveats_print(output->trace);
	return true;
}

static void add_group_row(struct xr_call_group *group, struct xr_table *table)
{
	struct xr_histogram *durations = &group->durations;
	const uint64_t times_ns[] = { durations->sum, xr_histogram_percentile(durations, 50),
				      xr_histogram_percentile(durations, 99), durations->max };

	xr_table_add_count(table, group->calls);
	for (size_t i = 0; i < G_N_ELEMENTS(times_ns); i++)
		xr_table_add(table, durations->count ? xr_format_ns(times_ns[i]).text : "-");
	if (durations->count == group->calls)
		xr_table_add(table, group->text);
	else
		xr_table_addf(table, "%s  [%s not timed]", group->text,
			      xr_format_count(group->calls - durations->count).text);
}

static const char *kind_of(const struct xr_call_group *group)
{
	if (group->kind != XR_GROUP_VALUE)
		return group->kind == XR_GROUP_MISSING ? "none" : "others";
	if (group->state == XR_VALUE_UNAVAILABLE)
		return "unavailable";
	return group->state == XR_VALUE_CUT ? "cut" : "value";
}

static void add_group(struct xr_call_group *group, json_object *object)
{
	json_object_object_add(object, "value", json_object_get(group->json));
	xr_json_string(object, "kind", kind_of(group));
	xr_json_number(object, "calls", group->calls);
	xr_json_number(object, "timed_calls", group->durations.count);
	xr_json_number(object, "total_ns", group->durations.sum);
	xr_json_number(object, "p50_ns", xr_histogram_percentile(&group->durations, 50));
	xr_json_number(object, "p99_ns", xr_histogram_percentile(&group->durations, 99));
	xr_json_number(object, "max_ns", group->durations.max);
	xr_json_bool(object, "exact_percentiles", xr_histogram_is_exact(&group->durations));
}

static void print_json_groups(const struct xr_found_output *output,
			      const struct xr_call_groups *groups, unsigned shown)
{
	json_object *root = json_object_new_object();

	xr_json_string(root, "by", groups->name);

	json_object *array = xr_json_array(root, "groups");

	for (unsigned i = 0; i < shown; i++)
		add_group(groups->groups->pdata[i], xr_json_object(array, NULL));
	add_summary(output, groups->groups->len - shown, root);
	xr_json_finish(root);
}

void xr_found_print_groups(const struct xr_found_output *output,
			   const struct xr_call_groups *groups, uint64_t limit)
{
	const GPtrArray *all = groups->groups;
	unsigned shown = limit ? (unsigned)MIN(limit, all->len) : all->len;

	if (output->json) {
		print_json_groups(output, groups, shown);
		return;
	}

	g_autoptr(GPtrArray) called = called_functions(output->query);
	g_autofree char *name = g_strdelimit(g_strdup(groups->name), "|", '/');
	g_autofree char *headings = g_strconcat(">calls|>total|>median|>p99|>max|", name, NULL);
	struct xr_table *table = xr_table_new(headings);

	print_functions(called);
	for (unsigned i = 0; i < shown; i++)
		add_group_row(all->pdata[i], table);
	xr_table_finish(table);
	print_summary(output, all->len - shown);
	if (groups->others)
		printf("There are too many values, so %s calls with later ones share a row. Narrow "
		       "them with --where, or use --sort duration without --by.\n",
		       xr_format_count(groups->others->calls).text);
	xr_caveats_print(output->trace);
}
