#include "analysis/baseline.h"

#include "util/errors.h"
#include "util/text.h"

#include <json.h>
#include <math.h>
#include <stdio.h>

enum {
	MAX_BYTES = 256 << 20,
	SNIFFED_BYTES = 256,
};

bool xr_is_baseline(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	g_autoptr(GString) start = g_string_new(NULL);

	if (!file)
		return g_str_has_suffix(lower, ".json") && !g_file_test(path, G_FILE_TEST_IS_DIR);
	/* Leave out white space, a BOM, and the zeroes of UTF-16. */
	for (int i = 0, c; i < SNIFFED_BYTES && (c = getc(file)) != EOF; i++)
		if (c && c < 0x80 && !g_ascii_isspace(c))
			g_string_append_c(start, (char)c);
	fclose(file);
	/* A YAML trace can be written as JSON too. */
	return !g_str_has_prefix(start->str, "{\"header\"") &&
	       (g_str_has_prefix(start->str, "{\"") || g_str_has_suffix(lower, ".json"));
}

/* NULL unless `object` has a member of that name and type. */
static json_object *member(json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

static const char *string_member(json_object *object, const char *key)
{
	json_object *value = member(object, key, json_type_string);

	return value ? json_object_get_string(value) : "";
}

/* NAN for anything but a number that a count or a time can be. */
static double number_of(json_object *value)
{
	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		return NAN;

	double number = json_object_get_double(value);

	return number >= 0 && number < 0x1p63 ? number : NAN;
}

static double number_member(json_object *object, const char *key)
{
	return number_of(json_object_object_get(object, key));
}

/* Reads the array `key` of the object's "by_run". */
static bool read_by_run(json_object *object, const char *key, bool allow_null, unsigned count,
			double *values)
{
	json_object *array =
		member(member(object, "by_run", json_type_object), key, json_type_array);

	if (!array || json_object_array_length(array) != count)
		return false;
	for (unsigned run = 0; run < count; run++) {
		json_object *value = json_object_array_get_idx(array, run);

		values[run] = number_of(value);
		if (isnan(values[run]) && (value || !allow_null))
			return false;
	}
	return true;
}

/* Reads one figure of a function whose report adds up `summed` runs. */
static bool read_figure(const struct xr_runs *runs, json_object *object, int figure, double summed,
			double *values)
{
	bool is_percentile = xr_figure_is_percentile(figure);

	if (figure == XR_METRIC_CPU && runs->lacks_cpu_time)
		return true;
	if (runs->count > 1) {
		/* A function with no "by_run" was only seen to return, and so has no time. */
		return number_member(object, "calls") + number_member(object, "total_ns") == 0 ||
		       read_by_run(object, xr_figure_keys[figure], is_percentile, runs->count,
				   values);
	}
	if (figure > XR_METRIC_P99 ||
	    (is_percentile && number_member(object, "timed_calls") == 0)) {
		*values = NAN;
		return true;
	}
	*values = number_member(object, xr_figure_keys[figure]) / (is_percentile ? 1 : summed);
	return !isnan(*values);
}

static bool read_function(struct xr_runs *runs, json_object *object, double summed,
			  const char *path, GError **error)
{
	const char *name = string_member(object, "name"), *symbol = string_member(object, "symbol");

	if (!*name)
		return XR_FAIL(error, "%s: function %u has no \"name\"", path,
			       runs->functions->len + 1);

	struct xr_function_names *names = xr_names_new(symbol, name);
	struct xr_function_runs *entry = xr_runs_function(
		runs, runs->functions->len, names,
		json_object_get_boolean(member(object, "partial", json_type_boolean)));

	/* In a report with no "unit", only a static function has a "file". */
	bool has_unit = json_object_object_get_ex(object, "unit", NULL);

	xr_names_set_file(names, string_member(object, has_unit ? "unit" : "file"));
	xr_names_set_place(names, string_member(object, "module"), 0);
	xr_names_unref(names);
	for (int figure = 0; figure < XR_FIGURES; figure++)
		if (!read_figure(runs, object, figure, summed, entry->figures[figure]))
			return XR_FAIL(error,
				       "%s: \"%s\" of %s is missing or not valid%s; a baseline is "
				       "the output of 'xrayctl report --json'",
				       path, xr_figure_keys[figure], name,
				       runs->count > 1 ? " in \"by_run\"" : "");
	return true;
}

static bool read_report(struct xr_runs *runs, json_object *root, const char *path, GError **error)
{
	json_object *functions = member(root, "functions", json_type_array);
	double summed = number_member(root, "runs"), listed_calls = 0;
	bool by_run = member(root, "by_run", json_type_object) && summed > 1;

	if (!functions || isnan(number_member(root, "traced_ns")))
		return XR_FAIL(error, "%s is JSON, but not the output of 'xrayctl report --json'",
			       path);
	if (by_run && summed > XR_BASELINE_MAX_RUNS)
		return XR_FAIL(error, "%s has more than %d runs", path, XR_BASELINE_MAX_RUNS);
	runs->count_unknown = !(summed >= 1);
	summed = runs->count_unknown ? 1 : summed;
	xr_runs_init(runs, by_run ? (unsigned)summed : 1);
	runs->lacks_cpu_time =
		!json_object_get_boolean(member(root, "cpu_time_known", json_type_boolean));
	runs->traced_ns[0] = number_member(root, "traced_ns") / summed;
	if (by_run && !(read_by_run(root, "start_ns", false, runs->count, runs->start_ns) &&
			read_by_run(root, "traced_ns", false, runs->count, runs->traced_ns)))
		return XR_FAIL(error, "%s: \"by_run\" does not describe %u runs", path,
			       runs->count);
	for (size_t i = 0; i < json_object_array_length(functions); i++) {
		json_object *object = json_object_array_get_idx(functions, i);

		if (!read_function(runs, object, summed, path, error))
			return false;
		listed_calls += number_member(object, "calls");
	}
	runs->lacks_functions = listed_calls < number_member(root, "calls");
	runs->lacks_events = number_member(root, "lost_events") > 0 ||
			     number_member(root, "missing_parts") > 0 ||
			     json_object_get_boolean(member(root, "incomplete", json_type_boolean));
	return runs->functions->len || XR_FAIL(error, "%s lists no function", path);
}

bool xr_baseline_read(struct xr_runs *runs, const char *path, GError **error)
{
	g_auto(GStrv) lines = xr_text_read_lines(path, MAX_BYTES, error);

	if (!lines)
		return false;

	g_autofree char *text = g_strjoinv("\n", lines);
	struct json_tokener *parser = json_tokener_new();

	json_tokener_set_flags(parser, JSON_TOKENER_STRICT);

	json_object *root = json_tokener_parse_ex(parser, text, (int)strlen(text) + 1);
	enum json_tokener_error cause = json_tokener_get_error(parser);
	bool good = cause == json_tokener_success
			    ? read_report(runs, root, path, error)
			    : XR_FAIL(error, "%s is not one JSON object: %s, near byte %zu", path,
				      json_tokener_error_desc(cause),
				      json_tokener_get_parse_end(parser));

	json_tokener_free(parser);
	json_object_put(root);
	return good;
}
