#include "symbols/names.h"

#include "symbols/llvm_demangle.h"
#include "util/text.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

enum {
	GLOB_FILE_LIMIT_BYTES = 64 << 20,
	SUGGESTIONS = 3,
	COMPARED_BYTES = 128, /* of a name, when looking for near ones */
};

/* libiberty comes first, because users' patterns and baselines hold names as it spells them, which
 * is as gdb, perf and nm do. LLVM reads what it cannot: C++20 constraints, and symbols of over
 * 1,024 bytes. */
static char *demangle(const char *symbol, int options)
{
	bool is_cxx = g_str_has_prefix(symbol, "_Z");

	if (is_cxx && xr_llvm_symbol_is_too_large(symbol))
		return g_strdup(symbol);

	char *demangled = cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | options);

	if (!demangled && is_cxx)
		demangled = xr_llvm_demangle(symbol, options & DMGL_PARAMS);

	char *name = g_strdup(demangled ? demangled : symbol);

	free(demangled);
	return name;
}

char *xr_name_original(const char *symbol)
{
	static const char *const suffixes[] = { ".llvm.", ".lto_priv.", ".__uniq." };
	char *original = g_strdup(symbol);

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		char *suffix = strstr(original, suffixes[i]);
		char *digits = suffix ? suffix + strlen(suffixes[i]) : NULL;
		char *rest = suffix ? digits + strspn(digits, G_CSET_DIGITS) : NULL;

		if (suffix && suffix > original && rest > digits && strchr(".", *rest))
			memmove(suffix, rest, strlen(rest) + 1);
	}
	return original;
}

char *xr_name_demangle(const char *symbol)
{
	g_autofree char *original = xr_name_original(symbol);

	return demangle(original, DMGL_PARAMS);
}

char *xr_name_short(const char *symbol)
{
	char *name = demangle(symbol, 0), *close = strrchr(name, ')');
	int depth = 0;

	/* A map may hold a name that is demangled already. */
	if (strcmp(name, symbol) != 0 || !close || close[1 + strspn(close + 1, G_CSET_a_2_z " &")])
		return name;
	for (char *at = close; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (depth == 0) {
			*at = '\0';
			break;
		}
	}
	return name;
}

/* Names hold '#' too, as in "{lambda()#1}": a comment opens a line or follows a space. */
static char *without_comment(char *line)
{
	for (char *at = line; (at = strchr(at, '#')); at++)
		if (at == line || g_ascii_isspace(at[-1]))
			*at = '\0';
	return g_strstrip(line);
}

bool xr_globs_add(GPtrArray *globs, const char *glob, GError **error)
{
	if (glob[0] != '@') {
		g_ptr_array_add(globs, g_strdup(glob));
		return true;
	}

	g_auto(GStrv) lines = xr_text_read_lines(glob + 1, GLOB_FILE_LIMIT_BYTES, error);

	for (char **line = lines; line && *line; line++)
		if (*without_comment(*line))
			g_ptr_array_add(globs, g_strdup(*line));
	return lines != NULL;
}

bool xr_glob_matches(const char *glob, const char *short_name)
{
	return strcmp(glob, short_name) == 0 ||
	       (strpbrk(glob, "*?[\\") && fnmatch(glob, short_name, 0) == 0);
}

static bool same_letter(char a, char b)
{
	return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* The fewest edits that make `word` some part of `name`. Swapping two letters is one. */
static size_t edits_to_part(const char *word, size_t length, const char *name)
{
	size_t rows[3][COMPARED_BYTES + 1] = { 0 }, best = length;

	for (size_t i = 0; i <= length; i++)
		rows[0][i] = i;
	for (size_t j = 1; name[j - 1]; j++) {
		size_t *row = rows[j % 3];
		const size_t *last = rows[(j + 2) % 3], *before = rows[(j + 1) % 3];

		for (size_t i = 1; i <= length; i++) {
			row[i] = MIN(last[i], row[i - 1]) + 1;
			row[i] = MIN(row[i], last[i - 1] + !same_letter(word[i - 1], name[j - 1]));
			if (i > 1 && j > 1 && same_letter(word[i - 1], name[j - 2]) &&
			    same_letter(word[i - 2], name[j - 1]))
				row[i] = MIN(row[i], before[i - 2] + 1);
		}
		best = MIN(best, row[length]);
	}
	return best;
}

struct candidate {
	size_t edits;
	const char *name;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->edits != b->edits)
		return a->edits < b->edits ? -1 : 1;

	size_t a_bytes = strlen(a->name), b_bytes = strlen(b->name);

	if (a_bytes != b_bytes)
		return a_bytes < b_bytes ? -1 : 1;
	return strcmp(a->name, b->name);
}

char *xr_name_suggest(const char *glob, const GPtrArray *names)
{
	g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	char word[COMPARED_BYTES];
	size_t length = 0;

	for (; *glob && length < sizeof(word); glob++)
		if (*glob != '*')
			word[length++] = *glob;
	for (unsigned i = 0; length && i < names->len; i++) {
		struct candidate candidate = { edits_to_part(word, length, names->pdata[i]),
					       names->pdata[i] };

		if (candidate.edits <= length / 3)
			g_array_append_val(near, candidate);
	}
	g_array_sort(near, compare_candidates);

	const char *chosen[SUGGESTIONS + 1] = { NULL };

	for (unsigned i = 0, count = 0; i < near->len && count < SUGGESTIONS; i++) {
		const char *name = g_array_index(near, struct candidate, i).name;

		if (!g_strv_contains(chosen, name))
			chosen[count++] = name;
	}
	return chosen[0] ? g_strjoinv(", ", (char **)chosen) : NULL;
}
