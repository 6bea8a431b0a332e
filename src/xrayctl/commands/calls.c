/* calls.c: xrayctl calls: each call of a function with its values, or the latency for each value.
 */
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/found_calls.h"
#include "xrayctl/ui/place.h"

static const char *const order_names[] = {
	[XR_EARLIEST_FIRST] = "start", [XR_LONGEST_FIRST] = "duration", NULL
};

struct calls_command {
	struct xr_reading reading;
	struct xr_call_query query;
	struct xr_found_output output;
	int order; /* enum xr_call_order */
	uint64_t top;
};

static int refuse_name(const struct xr_call_query *query, const char *name)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (unsigned i = 0; i < query->functions->len; i++) {
		const GPtrArray *types =
			g_array_index(query->functions, struct xr_queried_function, i).types;

		for (unsigned k = 0; types && k < types->len; k++) {
			char *known = ((struct xr_value_type *)types->pdata[k])->name;

			if (!g_ptr_array_find_with_equal_func(names, known, g_str_equal, NULL))
				g_ptr_array_add(names, known);
		}
	}
	if (query->has_argument)
		g_ptr_array_add(names, (char *)"arg");
	if (query->has_annotations)
		g_ptr_array_add(names, (char *)"annotation");
	if (names->len == 0)
		return xr_cli_fail("no call of '%s' has a value named '%s', or any other: record "
				   "with --args '%s'",
				   query->glob, name, query->glob);
	g_ptr_array_add(names, NULL);

	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

	return xr_cli_fail("no selected call of '%s' has a value named '%s'; the names are: %s",
			   query->glob, name, list);
}

static int find(struct calls_command *command, xr_found_call_sink *take, void *data)
{
	struct xr_reading *reading = &command->reading;
	struct xr_call_query *query = &command->query;
	GError *error = NULL;
	bool good = xr_call_query_run(query, reading->trace, take, data, &error);
	int status = xr_reading_check(reading, good, error);

	if (status == XR_EXIT_OK)
		status = xr_reading_need_function(reading, query->glob);
	if (status != XR_EXIT_OK)
		return status;
	if (query->calls == 0) {
		xr_caveats_say(reading->trace);
		return xr_cli_fail("no call of '%s' is among those selected", query->glob);
	}
	for (unsigned i = 0; query->conditions && i < query->conditions->len; i++) {
		const struct xr_call_condition *condition =
			&g_array_index(query->conditions, struct xr_call_condition, i);

		if (!condition->is_known)
			return refuse_name(query, condition->name);
	}
	xr_sources_find(reading->trace);
	command->output.trace = reading->trace;
	command->output.query = query;
	return XR_EXIT_OK;
}

static int show_calls(struct calls_command *command)
{
	struct xr_call_list list = { .order = (enum xr_call_order)command->order,
				     .limit = command->top };
	g_autoptr(GError) error = NULL;
	int status = find(command, xr_call_list_add, &list);

	if (status == XR_EXIT_OK && !(xr_call_list_finish(&list, &error) &&
				      xr_found_print_calls(&command->output, &list, &error)))
		status = xr_cli_fail("%s", error->message);
	xr_call_list_fini(&list);
	return status;
}

static int show_groups(struct calls_command *command, const char *name)
{
	struct xr_call_groups groups;

	xr_call_groups_init(&groups, name);

	int status = find(command, xr_call_groups_add, &groups);

	if (status == XR_EXIT_OK && command->query.found && !groups.is_known)
		status = refuse_name(&command->query, name);
	if (status == XR_EXIT_OK) {
		xr_call_groups_sort(&groups, (enum xr_call_order)command->order);
		xr_found_print_groups(&command->output, &groups, command->top);
	}
	xr_call_groups_fini(&groups);
	return status;
}

static int parse_query(struct xr_call_query *query, const char *glob, char **conditions)
{
	query->glob = glob;
	if (!glob)
		return xr_cli_usage("name a function; 'xrayctl report' lists them");
	for (; conditions && *conditions; conditions++)
		if (!xr_call_query_add_condition(query, *conditions))
			return xr_cli_usage("--where takes NAME=GLOB, not '%s'", *conditions);
	return XR_EXIT_OK;
}

int xr_cmd_calls(int argc, char **argv)
{
	struct calls_command command = { 0 };
	gboolean json = FALSE, source = FALSE;
	g_autofree char *sort = NULL, *top = NULL, *by = NULL;
	g_auto(GStrv) conditions = NULL;
	const GOptionEntry entries[] = {
		{ "sort", 's', 0, G_OPTION_ARG_FILENAME, &sort,
		  "By start (the default) or duration (the default with --by)", "ORDER" },
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Only the first N rows", "N" },
		{ "where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &conditions,
		  "Only calls whose value of that name matches; repeatable", "NAME=GLOB" },
		{ "by", 0, 0, G_OPTION_ARG_FILENAME, &by,
		  "Show the latency for each value of this name", "NAME" },
		XR_PLACE_OPTION(&source),
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"FUNCTION [TRACE...]",
		"Show each call of a function, with its arguments, result and annotations.",
		entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&command.reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &command.top)) {
		command.order = by ? XR_LONGEST_FIRST : XR_EARLIEST_FIRST;
		if (xr_cli_choice("--sort", sort, order_names, &command.order))
			status = parse_query(&command.query, argv[1], conditions);
	}
	command.output = (struct xr_found_output){ .json = json, .shows_source = source };
	if (status == XR_EXIT_OK)
		status = xr_reading_open(&command.reading, argv + 2);
	if (status == XR_EXIT_OK)
		status = xr_reading_resolve(&command.reading, command.query.glob);
	if (status == XR_EXIT_OK)
		status = by ? show_groups(&command, by) : show_calls(&command);
	xr_call_query_fini(&command.query);
	return xr_reading_finish(&command.reading, status);
}
