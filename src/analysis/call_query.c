#include "analysis/call_query.h"

#include "analysis/slowest.h"
#include "analysis/value_text.h"
#include "util/slots.h"
#include "util/text.h"

#include <fnmatch.h>

#define WORD_SEPARATORS " \t\n,;"

struct query_pass {
	struct xr_call_query *query;
	uint64_t min_duration_ns;
	xr_found_call_sink *take;
	void *data;
	bool stop;
	GHashTable *open;      /* see annotations.h */
	GHashTable *suspended; /* the annotations of calls that are, by their serial numbers */
	GArray *values;	       /* this and `text` are only reused memory */
	GString *text;
};

static void clear_condition(void *slot)
{
	g_free(((struct xr_call_condition *)slot)->name);
	g_free(((struct xr_call_condition *)slot)->glob);
}

bool xr_call_query_add_condition(struct xr_call_query *query, const char *text)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		return false;

	const struct xr_call_condition condition = {
		.name = g_strstrip(g_strndup(text, (size_t)(equals - text))),
		.glob = xr_text_safe(equals + 1),
	};

	if (!query->conditions)
		query->conditions = xr_slots_new(sizeof(condition), clear_condition);
	g_array_append_val(query->conditions, condition);
	return true;
}

static void add_text(GArray *values, const struct xr_mark *mark, const char *text,
		     size_t size_bytes)
{
	static const struct xr_value_type text_type = { .kind = XR_VALUE_STRING };
	bool is_cut = mark->count > mark->size_bytes &&
		      text + size_bytes == mark->bytes + mark->size_bytes;
	const struct xr_value value = { &text_type, is_cut ? XR_VALUE_CUT : XR_VALUE_PRESENT,
					.text = text, .text_bytes = size_bytes };

	g_array_append_val(values, value);
}

static void add_words(GArray *values, const struct xr_mark *mark, const char *name)
{
	const size_t name_bytes = strlen(name);

	for (const char *word = mark->bytes; *word; word += strspn(word, WORD_SEPARATORS)) {
		size_t size_bytes = strcspn(word, WORD_SEPARATORS);

		if (size_bytes > name_bytes && word[name_bytes] == '=' &&
		    memcmp(word, name, name_bytes) == 0)
			add_text(values, mark, word + name_bytes + 1, size_bytes - name_bytes - 1);
		word += size_bytes;
	}
}

void xr_found_call_lookup(const struct xr_found_call *call, const char *name, GArray *values)
{
	static const struct xr_value_type argument_type = { .kind = XR_VALUE_UNSIGNED };
	const bool is_return = strcmp(name, "return") == 0;
	struct xr_value_list list;

	g_array_set_size(values, 0);
	xr_values_decode(call->line.values, &list);
	for (unsigned i = 0; i < list.count; i++) {
		const struct xr_value_type *type = list.values[i].type;

		if (strcmp(type->name, is_return && type->side == XR_RESULT ? "result" : name) ==
		    0) {
			g_array_append_val(values, list.values[i]);
			return;
		}
	}
	if (call->line.flags & XR_CALL_ARGUMENT && strcmp(name, "arg") == 0) {
		g_array_append_vals(
			values, &(struct xr_value){ &argument_type, .number = call->line.argument },
			1);
		return;
	}
	for (unsigned i = 0; call->annotations && i < call->annotations->marks->len; i++) {
		const struct xr_mark *mark = call->annotations->marks->pdata[i];

		if (strcmp(name, "annotation") == 0)
			add_text(values, mark, mark->bytes, mark->size_bytes);
		else
			add_words(values, mark, name);
	}
}

/* An enum matches by its number too. */
static bool value_matches(GString *text, const struct xr_value *value, const char *glob)
{
	g_string_truncate(text, 0);
	xr_value_append_plain(text, value);
	if (fnmatch(glob, text->str, FNM_NOESCAPE) == 0)
		return true;
	if (!xr_value_enumerator(value))
		return false;

	struct xr_value number = *value;

	number.type = &(struct xr_value_type){ .kind = value->type->kind };
	g_string_truncate(text, 0);
	xr_value_append_plain(text, &number);
	return strcmp(glob, text->str) == 0;
}

/* Goes through all of them, to learn which names exist. */
static bool meets_conditions(struct query_pass *pass, const struct xr_found_call *call)
{
	GArray *conditions = pass->query->conditions;
	bool meets_all = true;

	for (unsigned i = 0; conditions && i < conditions->len; i++) {
		struct xr_call_condition *condition =
			&g_array_index(conditions, struct xr_call_condition, i);
		bool meets = false;

		xr_found_call_lookup(call, condition->name, pass->values);
		condition->is_known |= pass->values->len != 0;
		for (unsigned k = 0; meets_all && !meets && k < pass->values->len; k++)
			meets = value_matches(pass->text,
					      &g_array_index(pass->values, struct xr_value, k),
					      condition->glob);
		meets_all &= meets;
	}
	return meets_all;
}

/* Returns NULL unless the function matches. */
static inline struct xr_queried_function *queried(const struct xr_call_query *query,
						  const struct xr_function *function)
{
	struct xr_queried_function *entry =
		XR_SLOT(query->functions, struct xr_queried_function, function->index);

	if (G_UNLIKELY(!entry->glob_tested)) {
		entry->glob_tested = true;
		entry->glob_matches = xr_function_matches(function, query->glob);
	}
	return entry->glob_matches ? entry : NULL;
}

static gboolean is_same_value(const void *left, const void *right)
{
	const struct xr_value_type *a = left, *b = right;

	return a->side == b->side && strcmp(a->name, b->name) == 0;
}

static void count_call(struct xr_call_query *query, struct xr_queried_function *entry,
		       const struct xr_found_call *call)
{
	struct xr_values *values = call->line.values;
	struct xr_value_list list;

	query->calls++;
	query->has_annotations |= call->annotations != NULL;
	query->omitted_annotations += call->annotations ? call->annotations->omitted : 0;
	query->has_argument |= !!(call->line.flags & XR_CALL_ARGUMENT);
	entry->function = call->line.function;
	if (!entry->calls++)
		entry->types = g_ptr_array_new();
	if (!values || values->signature == entry->last_signature)
		return;
	entry->last_signature = values->signature;
	xr_values_decode(values, &list);
	for (unsigned i = 0; i < list.count; i++)
		if (!g_ptr_array_find_with_equal_func(entry->types, list.values[i].type,
						      is_same_value, NULL))
			g_ptr_array_add(entry->types, (void *)list.values[i].type);
}

static __attribute__((noinline)) void take_call(struct query_pass *pass,
						struct xr_queried_function *entry,
						const struct xr_thread *thread,
						const struct xr_call *call)
{
	struct xr_annotations *earlier = NULL;

	if (call->flags & XR_CALL_RESUMED)
		g_hash_table_steal_extended(pass->suspended, (void *)call->serial, NULL,
					    (void **)&earlier);

	struct xr_annotations *annotations =
		xr_annotations_join(earlier, xr_open_annotations_take(pass->open, call));

	if (call->flags & XR_CALL_SUSPENDED) {
		if (annotations)
			g_hash_table_insert(pass->suspended, (void *)call->serial, annotations);
		return;
	}

	struct xr_found_call found = { thread, xr_line_of_whole_call(call), annotations };

	/* The selection keeps a short call if it holds a marker, or was suspended. */
	if (found.line.total_ns >= pass->min_duration_ns) {
		count_call(pass->query, entry, &found);
		if (meets_conditions(pass, &found)) {
			pass->query->found++;
			pass->stop |= !pass->take(pass->data, &found);
		}
	}
	xr_line_clear(&found.line);
	xr_annotations_free(annotations);
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct query_pass *pass = data;
	struct xr_queried_function *entry = queried(pass->query, call->function);

	if (entry)
		take_call(pass, entry, thread, call);
}

static void take_marker(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_marker *marker)
{
	struct query_pass *pass = data;
	struct xr_call *call = marker->event->kind == XR_EV_ANNOTATION ? marker->call : NULL;

	while (call && !queried(pass->query, call->function))
		call = xr_call_parent(call);
	if (call)
		xr_open_annotations_add(pass->open, call, marker);
}

static bool wants(void *data, const struct xr_function *function)
{
	return queried(((struct query_pass *)data)->query, function);
}

static void clear_function(void *slot)
{
	g_clear_pointer(&((struct xr_queried_function *)slot)->types, g_ptr_array_unref);
}

bool xr_call_query_run(struct xr_call_query *query, struct xr_trace *trace,
		       xr_found_call_sink *take, void *data, GError **error)
{
	g_autoptr(GHashTable) open = xr_open_annotations_new();
	g_autoptr(GHashTable) suspended =
		g_hash_table_new_full(NULL, NULL, NULL, xr_annotations_free);
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct xr_value));
	g_autoptr(GString) text = g_string_new(NULL);
	struct query_pass pass = { query,
				   trace->options.selection.min_duration_ns,
				   take,
				   data,
				   .open = open,
				   .suspended = suspended,
				   .values = values,
				   .text = text };
	const struct xr_call_visitor visitor = {
		.exit = take_exit, .marker = take_marker, .stop = &pass.stop, .wants = wants
	};

	query->functions = xr_slots_new(sizeof(struct xr_queried_function), clear_function);
	return xr_calls_read(trace, &visitor, &pass, error);
}

void xr_call_query_fini(struct xr_call_query *query)
{
	g_clear_pointer(&query->conditions, g_array_unref);
	g_clear_pointer(&query->functions, g_array_unref);
}
