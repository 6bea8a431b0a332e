#include "symbols/pattern.h"

#include "symbols/abbreviate.h"
#include "symbols/names.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

#define WORD_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum {
	LISTED_CANDIDATES = 8,
};

/* Takes the tags off the end of pattern->name. " [clone .cold]" is a part of the name. */
static void split_tags(struct xr_pattern *pattern)
{
	char *name = pattern->name, *remarks = strstr(name, "  "), *tag;

	/* In a table, two spaces set off what is said about the calls. */
	if (remarks)
		*remarks = '\0';
	if ((tag = strstr(name, " [also ")))
		*tag = '\0';
	while (g_str_has_suffix(name, "]") && (tag = g_strrstr(name, " [")) &&
	       !g_str_has_prefix(tag, " [clone ")) {
		g_autofree char *inside = g_strndup(tag + 2, strlen(tag) - 3);
		g_autofree char **parts = g_strsplit(inside, ": ", -1); /* diff's "module: file" */

		for (char **part = parts; *part; part++)
			g_ptr_array_add(pattern->tags, *part);
		*tag = '\0';
	}
}

static char *glob_for_dots(const char *name)
{
	GString *glob = g_string_new(NULL);

	for (size_t dots; *name; name += dots >= 3 ? dots : 1) {
		dots = strspn(name, ".");
		if (strchr("*?[\\", *name))
			g_string_append_c(glob, '\\');
		g_string_append_c(glob, dots >= 3 ? '*' : *name);
	}
	return g_string_free(glob, FALSE);
}

/* The longest word before the first bracket, escape or suffix. */
static char *longest_word(const char *name)
{
	const char *longest = name;
	size_t most_bytes = 0;

	for (const char *at = name; *at && !strchr("([\\. ", *at);) {
		size_t bytes = strspn(at, WORD_BYTES);

		if (bytes > most_bytes) {
			longest = at;
			most_bytes = bytes;
		}
		at += MAX(bytes, 1);
	}
	return g_strndup(longest, most_bytes);
}

struct xr_pattern *xr_pattern_new(const char *text, enum xr_looseness strictest)
{
	struct xr_pattern *pattern = g_new0(struct xr_pattern, 1);

	pattern->text = g_strdup(text);
	pattern->looseness = pattern->strictest = strictest;
	pattern->name = g_strstrip(g_strdup(text));
	pattern->tags = g_ptr_array_new_with_free_func(g_free);
	pattern->best = XR_NO_MATCH;
	split_tags(pattern);
	pattern->dots_glob = strstr(pattern->name, "...") ? glob_for_dots(pattern->name) : NULL;
	/* A name with a space may start with a return type, which a short name lacks. */
	pattern->word = longest_word(strchr(pattern->name, ' ') ? "" : pattern->name);
	return pattern;
}

void xr_pattern_free(void *pointer)
{
	struct xr_pattern *pattern = pointer;

	if (!pattern)
		return;
	g_free(pattern->text);
	g_free(pattern->name);
	g_free(pattern->dots_glob);
	g_free(pattern->word);
	g_ptr_array_unref(pattern->tags);
	g_clear_pointer(&pattern->stems, g_hash_table_unref);
	g_free(pattern);
}

static bool has_tag(const struct xr_function_names *function, const char *tag)
{
	const char *places[] = { function->file, function->module, function->module_path, NULL };

	if (g_strv_contains(places, tag))
		return true;
	/* The other tags take longer to make, and have no dot. */
	if (strchr(tag, '.'))
		return false;

	g_autofree char *address = g_strdup_printf("%#" PRIx64, function->address);

	return strcmp(tag, address) == 0 || strcmp(tag, xr_names_variant(function)) == 0;
}

static bool has_tags(const struct xr_pattern *pattern, const struct xr_function_names *function)
{
	for (unsigned i = 0; i < pattern->tags->len; i++)
		if (!has_tag(function, pattern->tags->pdata[i]))
			return false;
	return true;
}

static bool matches_whole(const char *glob, struct xr_function_names *function,
			  enum xr_looseness looseness)
{
	if (*function->short_name && xr_glob_matches(glob, function->short_name))
		return true;
	return looseness >= XR_BY_FULL_NAME &&
	       ((strchr(glob, '(') && xr_glob_matches(glob, xr_names_full(function))) ||
		(*glob && strcmp(glob, function->symbol) == 0));
}

/* Compares with the name as a table shows it: escaped, and perhaps abbreviated. */
static bool matches_shown(const struct xr_pattern *pattern, struct xr_function_names *function)
{
	if (!pattern->dots_glob && !strchr(pattern->name, '\\'))
		return false;

	g_autofree char *shown = xr_text_safe(xr_names_full(function));

	return strcmp(pattern->name, shown) == 0 ||
	       (pattern->dots_glob && xr_glob_matches(pattern->dots_glob, shown));
}

/* Whether the glob matches what follows a scope or a return type in `name`. */
static bool matches_inner(const char *glob, const char *name)
{
	int open = 0;

	for (const char *at = name; *at && open >= 0; at++) {
		open += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (open == 0 && (*at == ' ' || (*at == ':' && at[1] != ':')) &&
		    !g_str_has_prefix(at, " const") &&
		    !g_strrstr_len(name, at - name, "operator") && xr_glob_matches(glob, at + 1))
			return true;
	}
	return false;
}

/* How loosely the pattern must be read to match this one symbol. */
static enum xr_looseness match_symbol(const struct xr_pattern *pattern,
				      struct xr_function_names *function)
{
	const char *glob = pattern->name;

	if (!*function->short_name || (!strstr(function->short_name, pattern->word) &&
				       !strstr(function->symbol, pattern->word)))
		return XR_NO_MATCH;
	if (matches_whole(glob, function, XR_BY_FULL_NAME) || matches_shown(pattern, function))
		return XR_BY_LABEL;
	if (xr_glob_matches(glob, xr_names_stem(function)))
		return XR_BY_STEM;
	if (matches_inner(glob, function->short_name) ||
	    matches_inner(glob, xr_names_stem(function)))
		return XR_BY_INNER_NAME;
	if (!strchr(glob, '('))
		return XR_NO_MATCH;

	/* People leave out the "const" that ends a method's name. */
	g_autofree char *name = g_strdup(xr_names_full(function));
	char *end = strrchr(name, ')');

	if (matches_inner(glob, name))
		return XR_BY_INNER_NAME;
	if (end)
		end[1] = '\0';
	return xr_glob_matches(glob, name) || matches_inner(glob, name) ? XR_BY_INNER_NAME
									: XR_NO_MATCH;
}

/* The same for a function with all its symbols. *matched is the function, or one of its aliases. */
static enum xr_looseness match_loosely(const struct xr_pattern *pattern,
				       struct xr_function_names *function,
				       struct xr_function_names **matched)
{
	enum xr_looseness best = match_symbol(pattern, function);

	*matched = function;
	for (unsigned i = 0; function->aliases && i < function->aliases->len; i++) {
		enum xr_looseness looseness = match_symbol(pattern, function->aliases->pdata[i]);

		if (looseness < best) {
			best = looseness;
			*matched = function->aliases->pdata[i];
		}
	}
	return best < XR_NO_MATCH && has_tags(pattern, function) ? best : XR_NO_MATCH;
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A glob asks for many names. A '*' in "f(char*)" or "operator*" is no wildcard. */
static bool is_glob(const struct xr_pattern *pattern)
{
	g_autofree char *bare = xr_name_without_templates(pattern->name);
	const char *wildcard = strpbrk(bare, "*?[(");

	return wildcard && *wildcard != '(' && !g_strrstr_len(bare, wildcard - bare, "operator");
}

bool xr_pattern_consider(struct xr_pattern *pattern, struct xr_function_names *function)
{
	enum xr_looseness way = pattern->strictest;
	struct xr_function_names *matched = function;

	for (; way <= XR_BY_FULL_NAME; way++) {
		if (way == pattern->best)
			return false;
		if (matches_whole(pattern->text, function, way))
			break;
	}
	if (way > XR_BY_FULL_NAME)
		way = match_loosely(pattern, function, &matched);
	if (way > pattern->best || way == XR_NO_MATCH)
		return false;
	if (way < pattern->best) {
		pattern->best = way;
		g_clear_pointer(&pattern->stems, g_hash_table_unref);
		if (way > XR_BY_FULL_NAME && !is_glob(pattern))
			pattern->stems =
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	}
	if (pattern->stems)
		g_hash_table_add(pattern->stems, g_strdup(xr_names_stem(matched)));
	return true;
}

bool xr_pattern_conclude(struct xr_pattern *pattern)
{
	const struct xr_pattern before = *pattern;

	pattern->is_found = pattern->best != XR_NO_MATCH;
	pattern->looseness = pattern->is_found ? pattern->best : pattern->strictest;
	pattern->is_ambiguous = pattern->stems && g_hash_table_size(pattern->stems) > 1;
	return before.is_found && (pattern->looseness != before.looseness ||
				   pattern->is_ambiguous != before.is_ambiguous);
}

void xr_pattern_resolve(struct xr_pattern *pattern, const GPtrArray *functions)
{
	if (xr_pattern_is_settled(pattern) || pattern->resolved_among == functions->len)
		return;
	pattern->resolved_among = functions->len;
	pattern->best = XR_NO_MATCH;
	g_clear_pointer(&pattern->stems, g_hash_table_unref);
	for (unsigned i = 0; i < functions->len && pattern->best != pattern->strictest; i++)
		xr_pattern_consider(pattern, functions->pdata[i]);
	xr_pattern_conclude(pattern);
}

bool xr_pattern_matches(const struct xr_pattern *pattern, struct xr_function_names *function)
{
	struct xr_function_names *matched;

	if (pattern->looseness <= XR_BY_FULL_NAME)
		return matches_whole(pattern->text, function, pattern->looseness);
	return !pattern->is_ambiguous &&
	       match_loosely(pattern, function, &matched) <= pattern->looseness;
}

bool xr_pattern_could_match(const struct xr_pattern *pattern, struct xr_function_names *function)
{
	return match_symbol(pattern, function) != XR_NO_MATCH;
}

char *xr_pattern_list_candidates(const struct xr_pattern *pattern)
{
	if (!pattern->stems || (pattern->looseness < XR_BY_INNER_NAME && !pattern->is_ambiguous))
		return NULL;

	unsigned count;
	g_autofree void **stems = g_hash_table_get_keys_as_array(pattern->stems, &count);

	qsort(stems, count, sizeof(*stems), compare_strings);

	GString *list = g_string_new(stems[0]);

	for (unsigned i = 1; i < MIN(count, LISTED_CANDIDATES); i++)
		g_string_append_printf(list, ", %s", (char *)stems[i]);
	if (count > LISTED_CANDIDATES)
		g_string_append_printf(list, " and %u more", count - LISTED_CANDIDATES);
	return g_string_free(list, FALSE);
}
