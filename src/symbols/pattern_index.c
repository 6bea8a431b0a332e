#include "symbols/pattern_index.h"

#include "symbols/glob_filter.h"

#include <string.h>

/* A word beside a wildcard can lie anywhere inside a word of the name. It is cut into pieces, which
 * are looked up at every position of the name. */
enum {
	SHORTEST_PIECE = 2,
	LONGEST_PIECE = 8,
};

/* A whole word or a piece. Two with the same hash count as one, which only adds candidates. */
struct word {
	unsigned uses;
	struct filed_pattern *entries; /* the patterns that are filed under it */
};

struct filed_pattern {
	struct xr_pattern *pattern;
	struct filed_pattern *next;
	struct xr_glob_filter filter;
	unsigned first_word; /* its words, in the index's `required` */
	unsigned end_word;
};

struct xr_pattern_index {
	GHashTable *words; /* struct word, by hash */
	GPtrArray *required;
	struct filed_pattern *entries;
	unsigned count; /* of entries */
	struct filed_pattern *wordless;
	bool needs_full_names;
	/* By their first two bytes, a bit for each length of pieces. NULL if there are none. */
	uint16_t *piece_lengths;
};

/* What a search knows of one function. */
struct indexed_function {
	GPtrArray *words;    /* struct word: those of the index that it has */
	GPtrArray *names;    /* strings; any other name that a glob can match is a part of one */
	uint64_t characters; /* of all those names */
};

static size_t word_bytes(const char *text)
{
	size_t count = 0;

	while (g_ascii_isalnum(text[count]) || text[count] == '_' || text[count] & 0x80)
		count++;
	return count;
}

/* FNV-1a. */
static void *hash_of(const char *text, size_t count, bool is_piece)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325) + is_piece;

	for (size_t i = 0; i < count; i++)
		hash = (hash ^ (uint8_t)text[i]) * UINT64_C(0x100000001b3);
	return (void *)(uintptr_t)hash;
}

static unsigned first_two(const char *text)
{
	return (unsigned)(uint8_t)text[0] << 8 | (uint8_t)text[1];
}

static void require(struct xr_pattern_index *index, void *hash)
{
	struct word *word = g_hash_table_lookup(index->words, hash);

	if (!word) {
		word = g_new0(struct word, 1);
		g_hash_table_insert(index->words, hash, word);
	}
	word->uses++;
	g_ptr_array_add(index->required, word);
}

static void require_pieces(struct xr_pattern_index *index, const char *word, size_t count)
{
	size_t length = MIN(count, LONGEST_PIECE);

	for (size_t at = 0; at < count && length >= SHORTEST_PIECE; at += length) {
		const char *piece = word + MIN(at, count - length);

		if (!index->piece_lengths)
			index->piece_lengths = g_new0(uint16_t, 1 << 16);
		index->piece_lengths[first_two(piece)] |= (uint16_t)(1U << length);
		require(index, hash_of(piece, length, true));
	}
}

/* Whether the byte at `at` might stand for letters. Dots do, in an abbreviated name. */
static bool is_wildcard(const char *at)
{
	return *at && strchr("*?[]\\.", *at);
}

static void require_words(struct xr_pattern_index *index, const struct xr_pattern *pattern)
{
	const char *name = pattern->name, *bracket = strchr(name, '[');
	/* Sets of characters can hold ']', so all from the first '[' to the last ']' is left out.
	 */
	const char *close = strrchr(pattern->text, ']');
	size_t skipped_end = close ? (size_t)(close - pattern->text) : 0;

	for (const char *at = name; *at;) {
		size_t count = word_bytes(at);
		bool is_in_set = bracket && at > bracket && (size_t)(at - name) < skipped_end;
		/* "\x01" is one byte of the name, as a table shows it. */
		bool is_escape = at > name && at[-1] == '\\';

		if (count && !is_in_set && !is_escape) {
			if ((at > name && is_wildcard(at - 1)) || is_wildcard(at + count))
				require_pieces(index, at, count);
			else
				require(index, hash_of(at, count, false));
		}
		at += MAX(count, 1);
	}
}

static void file_entry(struct xr_pattern_index *index, struct filed_pattern *entry)
{
	struct word *rarest = NULL;

	for (unsigned i = entry->first_word; i < entry->end_word; i++) {
		struct word *word = index->required->pdata[i];

		if (!rarest || word->uses <= rarest->uses)
			rarest = word;
	}

	struct filed_pattern **list = rarest ? &rarest->entries : &index->wordless;

	entry->next = *list;
	*list = entry;
}

struct xr_pattern_index *xr_pattern_index_new(const GPtrArray *patterns)
{
	struct xr_pattern_index *index = g_new0(struct xr_pattern_index, 1);

	index->words = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	index->required = g_ptr_array_new();
	index->entries = g_new0(struct filed_pattern, patterns->len);
	index->count = patterns->len;
	for (unsigned i = 0; i < patterns->len; i++) {
		struct filed_pattern *entry = &index->entries[i];

		entry->pattern = patterns->pdata[i];
		/* In an abbreviated name, wildcards are literal and escapes are spelled out. */
		xr_glob_filter_init(&entry->filter,
				    entry->pattern->dots_glob ? "" : entry->pattern->name);
		entry->first_word = index->required->len;
		require_words(index, entry->pattern);
		entry->end_word = index->required->len;
		index->needs_full_names |=
			strpbrk(entry->pattern->text, "(\\") || entry->pattern->dots_glob;
	}
	for (unsigned i = 0; i < patterns->len; i++)
		file_entry(index, &index->entries[i]);
	return index;
}

void xr_pattern_index_free(struct xr_pattern_index *index)
{
	if (!index)
		return;
	g_hash_table_unref(index->words);
	g_ptr_array_unref(index->required);
	for (unsigned i = 0; i < index->count; i++)
		xr_glob_filter_fini(&index->entries[i].filter);
	g_free(index->entries);
	g_free(index->piece_lengths);
	g_free(index);
}

static bool has_word(const GPtrArray *found, const struct word *word)
{
	for (unsigned i = 0; i < found->len; i++)
		if (found->pdata[i] == word)
			return true;
	return false;
}

static void look_up(const struct xr_pattern_index *index, void *hash, GPtrArray *found)
{
	struct word *word = g_hash_table_lookup(index->words, hash);

	if (word && !has_word(found, word))
		g_ptr_array_add(found, word);
}

static void find_pieces(const struct xr_pattern_index *index, const char *word, size_t count,
			GPtrArray *found)
{
	for (size_t at = 0; at + SHORTEST_PIECE <= count; at++) {
		unsigned lengths = index->piece_lengths[first_two(word + at)];

		for (size_t length = SHORTEST_PIECE; lengths >> length && at + length <= count;
		     length++)
			if (lengths >> length & 1)
				look_up(index, hash_of(word + at, length, true), found);
	}
}

static void find_in_text(const struct xr_pattern_index *index, const char *text, bool with_pieces,
			 struct indexed_function *candidate)
{
	GPtrArray *found = candidate->words;

	if (with_pieces) {
		g_ptr_array_add(candidate->names, (char *)text);
		candidate->characters |= xr_glob_filter_characters(text);
	}
	for (size_t count; *text; text += MAX(count, 1)) {
		count = word_bytes(text);
		if (count)
			look_up(index, hash_of(text, count, false), found);
		if (with_pieces && index->piece_lengths)
			find_pieces(index, text, count, found);
	}
}

static void find_in_names(const struct xr_pattern_index *index, struct xr_function_names *names,
			  struct indexed_function *candidate)
{
	const char *symbol = names->symbol;

	find_in_text(index, names->short_name, true, candidate);
	/* A symbol matches only a pattern that equals it, which has no pieces if it is one word. */
	if (strcmp(symbol, names->short_name) != 0)
		find_in_text(index, symbol, symbol[word_bytes(symbol)], candidate);
	if (index->needs_full_names && strcmp(xr_names_full(names), names->short_name) != 0)
		find_in_text(index, xr_names_full(names), true, candidate);
}

static bool has_all_words(const struct xr_pattern_index *index, const struct filed_pattern *entry,
			  const GPtrArray *found)
{
	for (unsigned i = entry->end_word; i-- > entry->first_word;)
		if (!has_word(found, index->required->pdata[i]))
			return false;
	return true;
}

static bool passes_filter(const struct filed_pattern *entry,
			  const struct indexed_function *candidate)
{
	if (entry->filter.characters & ~candidate->characters)
		return false;
	for (unsigned i = 0; i < candidate->names->len; i++)
		if (xr_glob_filter_passes(&entry->filter, candidate->names->pdata[i]))
			return true;
	return false;
}

bool xr_pattern_index_find(const struct xr_pattern_index *index, struct xr_function_names *function,
			   bool (*visit)(struct xr_pattern *pattern,
					 struct xr_function_names *function, void *data),
			   void *data)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new(), names = g_ptr_array_new();
	struct indexed_function candidate = { found, .names = names };

	find_in_names(index, function, &candidate);
	for (unsigned i = 0; function->aliases && i < function->aliases->len; i++)
		find_in_names(index, function->aliases->pdata[i], &candidate);
	for (unsigned i = 0; i <= found->len; i++)
		for (const struct filed_pattern *entry =
			     i < found->len ? ((struct word *)found->pdata[i])->entries
					    : index->wordless;
		     entry; entry = entry->next)
			if (has_all_words(index, entry, found) &&
			    passes_filter(entry, &candidate) &&
			    visit(entry->pattern, function, data))
				return true;
	return false;
}
