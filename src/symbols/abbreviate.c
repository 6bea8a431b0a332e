#include "symbols/abbreviate.h"

#include "util/text.h"

#include <stdbool.h>
#include <string.h>

#define DOTS "..."

enum {
	SHOWN_TEMPLATE_DEPTH = 3,
};

/* The length of a word at `text` whose brackets enclose nothing that can be left out, or 0. */
static size_t whole_word_at(const char *text)
{
	static const char *const words[] = {
		"operator<=>", "operator<<", "operator>>",
		"operator->",  "operator<",  "operator>",
		"operator()",  "->",	     "(anonymous namespace)",
		"()",
	};

	for (size_t i = 0; strchr("o(-", *text) && i < G_N_ELEMENTS(words); i++)
		if (g_str_has_prefix(text, words[i]))
			return strlen(words[i]);
	return 0;
}

/* Puts `replacement` for each pair of `brackets` that lies in `depth` others, and its contents. */
static char *replace_nested(const char *name, const char *brackets, int depth,
			    const char *replacement)
{
	GString *out = g_string_new(NULL);
	int open = 0;

	for (const char *at = name; *at;) {
		size_t word_bytes = whole_word_at(at), step = MAX(word_bytes, 1);

		/* A Rust method starts with a bracket that holds its type: "<T as Trait>::run". */
		if (!word_bytes && *at == brackets[0] && at != name && open++ == depth)
			g_string_append(out, replacement);
		if (open <= depth)
			g_string_append_len(out, at, (gssize)step);
		open -= !word_bytes && *at == brackets[1] && open;
		at += step;
	}
	return g_string_free(out, FALSE);
}

char *xr_name_without_templates(const char *name)
{
	char *bare = replace_nested(name, "<>", 0, "");

	for (char *tag, *end; (tag = strstr(bare, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
	return g_strchomp(bare);
}

static void replace_if_wider(char **name, size_t columns, const char *brackets, int depth)
{
	if (xr_text_columns(*name) <= columns)
		return;

	g_autofree char *whole = *name;

	*name = replace_nested(whole, brackets, depth,
			       brackets[0] == '<' ? "<" DOTS ">" : "(" DOTS ")");
}

char *xr_name_abbreviate(const char *safe, size_t columns)
{
	g_autofree char *name = g_strdup(safe);

	for (int depth = SHOWN_TEMPLATE_DEPTH; depth >= 0; depth--)
		replace_if_wider(&name, columns, "<>", depth);
	replace_if_wider(&name, columns, "()", 0);
	if (xr_text_columns(name) <= columns)
		return g_steal_pointer(&name);

	const char *tail = name + strlen(name);

	while (xr_text_columns(g_utf8_prev_char(tail)) + strlen(DOTS) <= columns)
		tail = g_utf8_prev_char(tail);

	const char *scope = strstr(tail, "::");

	return g_strconcat(DOTS, scope ? scope : tail, NULL);
}
