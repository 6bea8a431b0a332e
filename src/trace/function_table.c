#include "trace/function_table.h"

#include "symbols/names.h"

#include <inttypes.h>
#include <string.h>

enum {
	COMPARED_NAMESAKES = 1000, /* with more, all are tagged with their addresses */
	FEW_PATTERNS = 8,	   /* trying each of these is as fast as an index */
};

/* What can tell apart two functions of one name. The first that does is used. */
enum tag_kind {
	TAG_MODULE = 1,
	TAG_FILE = 2,
	TAG_VARIANT = 4,
	TAG_ADDRESS = 8,
};

struct same_name {
	GPtrArray *functions;
	unsigned tags; /* bits of enum tag_kind, which all of them show */
};

static void free_function(void *function)
{
	xr_names_unref(((struct xr_function *)function)->names);
	g_free(function);
}

static void free_same_name(void *group)
{
	g_ptr_array_unref(((struct same_name *)group)->functions);
	g_free(group);
}

/* For g_free(). With the module and the source file, it is the key that functions are compared by.
 */
static char *key_symbol(const struct xr_function *function)
{
	if (function->table->by_id)
		return g_strdup_printf("%u %s", function->id, function->name);
	return xr_name_original(*function->symbol ? function->symbol : function->name);
}

static guint hash_key(const void *pointer)
{
	const struct xr_function *function = pointer;
	g_autofree char *symbol = key_symbol(function);
	const guint place = g_str_hash(function->names->module) + g_str_hash(function->names->file);

	return g_str_hash(symbol) * 31 + (function->table->by_id ? 0 : place);
}

static gboolean has_same_key(const void *left, const void *right)
{
	const struct xr_function *a = left, *b = right;
	g_autofree char *a_symbol = key_symbol(a), *b_symbol = key_symbol(b);

	return strcmp(a_symbol, b_symbol) == 0 &&
	       (a->table->by_id || (strcmp(a->names->module, b->names->module) == 0 &&
				    strcmp(a->names->file, b->names->file) == 0));
}

static guint hash_name(const void *function)
{
	return g_str_hash(((const struct xr_function *)function)->name);
}

static gboolean has_same_name(const void *left, const void *right)
{
	const struct xr_function *a = left, *b = right;

	return strcmp(a->name, b->name) == 0;
}

void xr_function_table_init(struct xr_function_table *table, bool by_id)
{
	*table = (struct xr_function_table){
		.functions = g_ptr_array_new_with_free_func(free_function),
		.by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)g_hash_table_unref),
		.by_id = by_id,
		.by_key = g_hash_table_new(hash_key, has_same_key),
		.by_name = g_hash_table_new(hash_name, has_same_name),
		.twins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)g_array_unref),
		.namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_same_name),
		.patterns = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, xr_pattern_free),
		.sets = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_ptr_array_unref,
					      xr_pattern_set_free),
		.labels = g_string_chunk_new(4096),
	};
}

void xr_function_table_fini(struct xr_function_table *table)
{
	g_string_chunk_free(table->labels);
	g_hash_table_unref(table->sets);
	g_hash_table_unref(table->patterns);
	g_hash_table_unref(table->namesakes);
	g_hash_table_unref(table->addresses);
	g_hash_table_unref(table->twins);
	g_hash_table_unref(table->by_name);
	g_hash_table_unref(table->by_key);
	g_hash_table_unref(table->by_place);
	g_ptr_array_unref(table->functions);
}

static const char *join(struct xr_function_table *table, const char *name, const char *tags)
{
	g_autofree char *label = *tags ? g_strconcat(name, tags, NULL) : NULL;

	return label ? g_string_chunk_insert(table->labels, label) : name;
}

static void set_labels(struct xr_function *function, unsigned kinds)
{
	struct xr_function_table *table = function->table;
	struct xr_function_names *names = function->names;
	g_autofree char *short_name = xr_name_original(names->short_name);
	g_autoptr(GString) tags = g_string_new(NULL);

	if (xr_names_is_deleting(names) || (kinds & TAG_VARIANT && *xr_names_variant(names)))
		g_string_append_printf(tags, " [%s]", xr_names_variant(names));
	if (kinds & TAG_FILE && *names->file)
		g_string_append_printf(tags, " [%s]", names->file);
	if (kinds & TAG_MODULE && *names->module)
		g_string_append_printf(tags, " [%s]", names->module);
	if (names->address && (kinds & TAG_ADDRESS || (kinds & TAG_FILE && !*names->file)))
		g_string_append_printf(tags, " [%#" PRIx64 "]", names->address);
	function->tags = g_string_chunk_insert_const(table->labels, tags->str);
	if (names->aliases) {
		g_string_append_printf(tags, " [also %s", xr_names_stem(names->aliases->pdata[0]));
		if (names->aliases->len > 1)
			g_string_append_printf(tags, " and %u more", names->aliases->len - 1);
		g_string_append_c(tags, ']');
	}
	function->label = join(table, function->name, tags->str);
	function->short_name = join(table,
				    strcmp(short_name, names->short_name) == 0
					    ? names->short_name
					    : g_string_chunk_insert(table->labels, short_name),
				    tags->str);
}

static unsigned tag_between(const struct xr_function_names *a, const struct xr_function_names *b)
{
	if (xr_names_is_deleting(a) != xr_names_is_deleting(b))
		return 0;
	if (strcmp(a->module, b->module) != 0)
		return TAG_MODULE;
	if (strcmp(a->file, b->file) != 0)
		return TAG_FILE;
	return strcmp(xr_names_variant(a), xr_names_variant(b)) ? TAG_VARIANT : TAG_ADDRESS;
}

/* Labels a new function, and those of its name again if they now need another tag. */
static void label(struct xr_function_table *table, struct xr_function *function)
{
	struct xr_function *first = g_hash_table_lookup(table->by_name, function);
	struct same_name *group = g_hash_table_lookup(table->namesakes, function->name);

	if (!first) {
		g_hash_table_add(table->by_name, function);
		set_labels(function, 0);
		return;
	}
	if (!group) {
		group = g_new(struct same_name, 1);
		*group = (struct same_name){ .functions = g_ptr_array_new() };
		g_ptr_array_add(group->functions, first);
		g_hash_table_insert(table->namesakes, (void *)function->name, group);
	}

	GPtrArray *functions = group->functions;
	unsigned before = group->tags;

	if (functions->len > COMPARED_NAMESAKES)
		group->tags |= TAG_ADDRESS;
	for (unsigned i = 0; functions->len <= COMPARED_NAMESAKES && i < functions->len; i++)
		group->tags |= tag_between(function->names,
					   ((struct xr_function *)functions->pdata[i])->names);
	for (unsigned i = 0; group->tags != before && i < functions->len; i++)
		set_labels(functions->pdata[i], group->tags);
	set_labels(function, group->tags);
	g_ptr_array_add(functions, function);
}

bool xr_function_is_told_by_file(const struct xr_function *function)
{
	const struct same_name *group =
		function->table ? g_hash_table_lookup(function->table->namesakes, function->name)
				: NULL;

	return group && group->tags & TAG_FILE;
}

/* Two files of one name can each have a static function of one name. Such twins are numbered in the
 * order in which the trace mentions them, in each build anew. */
static unsigned twin_number(struct xr_function_table *table, const struct xr_function *first,
			    const char *build, uint64_t address)
{
	g_autofree char *in_build = g_strdup_printf("%u %s", first->index, build);
	GArray *addresses = g_hash_table_lookup(table->addresses, in_build);
	unsigned number = 0;

	if (!addresses) {
		addresses = g_array_new(FALSE, FALSE, sizeof(address));
		g_hash_table_insert(table->addresses, g_steal_pointer(&in_build), addresses);
		if (strcmp(build, first->build) == 0)
			g_array_append_val(addresses, first->names->address);
	}
	while (number < addresses->len && g_array_index(addresses, uint64_t, number) != address)
		number++;
	if (number == addresses->len)
		g_array_append_val(addresses, address);
	return number;
}

static struct xr_function *add_copy(struct xr_function_table *table,
				    const struct xr_function *model)
{
	struct xr_function *function = g_memdup2(model, sizeof(*model));

	xr_names_ref(function->names);
	function->build = g_string_chunk_insert_const(table->labels, model->build);
	if (!table->by_id)
		label(table, function);
	g_ptr_array_add(table->functions, function);
	return function;
}

struct xr_function *xr_function_table_add(struct xr_function_table *table, uint32_t id,
					  struct xr_function_names *names, const char *build)
{
	const struct xr_function wanted = { .index = table->functions->len,
					    .id = id,
					    .name = xr_names_full(names),
					    .symbol = names->symbol,
					    .names = names,
					    .label = xr_names_full(names),
					    .short_name = names->short_name,
					    .tags = "",
					    .table = table,
					    .build = build };
	struct xr_function *first = g_hash_table_lookup(table->by_key, &wanted);

	if (!first) {
		first = add_copy(table, &wanted);
		g_hash_table_add(table->by_key, first);
	}
	if (table->by_id ||
	    (first->names->address == names->address && strcmp(first->build, build) == 0))
		return first;

	const unsigned number = twin_number(table, first, build, names->address);
	g_autofree char *key = g_strdup_printf("%u %u", first->index, number);
	struct xr_function *twin = number ? g_hash_table_lookup(table->twins, key) : first;

	if (!twin) {
		twin = add_copy(table, &wanted);
		g_hash_table_insert(table->twins, g_steal_pointer(&key), twin);
	}
	return twin;
}

struct xr_pattern *xr_function_table_pattern(struct xr_function_table *table, const char *text)
{
	struct xr_pattern *pattern = g_hash_table_lookup(table->patterns, text);

	if (!pattern) {
		pattern = xr_pattern_new(text, XR_BY_FULL_NAME);
		g_hash_table_insert(table->patterns, pattern->text, pattern);
	}
	return pattern;
}

bool xr_function_matches(const struct xr_function *function, const char *text)
{
	return xr_pattern_matches(xr_function_table_pattern(function->table, text),
				  function->names);
}

struct xr_pattern_set *xr_function_table_new_set(struct xr_function_table *table,
						 const GPtrArray *texts)
{
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	GPtrArray *patterns = g_ptr_array_new();

	for (unsigned i = 0; i < texts->len; i++) {
		struct xr_pattern *pattern = xr_function_table_pattern(table, texts->pdata[i]);

		if (g_hash_table_add(listed, pattern))
			g_ptr_array_add(patterns, pattern);
	}
	return xr_pattern_set_new(patterns);
}

bool xr_function_matches_any(const struct xr_function *function, GPtrArray *texts)
{
	if (!texts || texts->len <= FEW_PATTERNS) {
		for (unsigned i = 0; texts && i < texts->len; i++)
			if (xr_function_matches(function, texts->pdata[i]))
				return true;
		return false;
	}

	struct xr_pattern_set *set = g_hash_table_lookup(function->table->sets, texts);

	if (!set) {
		set = xr_function_table_new_set(function->table, texts);
		g_hash_table_insert(function->table->sets, g_ptr_array_ref(texts), set);
	}
	return xr_pattern_set_matches(set, function->names);
}
