#include "symbols/linker_map.h"

#include "util/errors.h"
#include "util/text.h"

#include <string.h>

enum {
	LIMIT_BYTES = 1 << 30,
};

struct map_parser {
	GHashTable *names;
	const char *section; /* whose address may be on the next line */
	bool is_output;
	bool has_sleds;
	struct xr_binary *binary;
	const char *misplaced; /* an output section that the binary has elsewhere */
};

static bool parse_hex(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	if (!g_str_has_prefix(*text, "0x"))
		return false;
	*number = g_ascii_strtoull(*text, text, 16);
	return true;
}

/* ".text.NAME" or ".text.unlikely.NAME" holds the function NAME. */
static const char *function_in(const char *section)
{
	static const char *const groups[] = { "unlikely", "hot", "startup", "exit", "split" };

	if (!section || !g_str_has_prefix(section, ".text."))
		return NULL;
	section += strlen(".text.");
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		size_t length = strlen(groups[i]);

		if (strncmp(section, groups[i], length) == 0 && strchr(".", section[length]))
			section += length + (section[length] == '.');
	}
	return *section ? section : NULL;
}

static void add_name(struct map_parser *parser, uint64_t address, const char *name)
{
	if (name && !g_hash_table_contains(parser->names, (void *)address))
		g_hash_table_insert(parser->names, (void *)address, g_strdup(name));
}

static void check_section(struct map_parser *parser, uint64_t address, uint64_t size_bytes)
{
	uint64_t true_address, true_bytes;

	parser->has_sleds |= strcmp(parser->section, XR_MAP_SECTION) == 0;
	if (parser->binary && address && size_bytes &&
	    xr_binary_section(parser->binary, parser->section, &true_address, &true_bytes) &&
	    (address != true_address || size_bytes != true_bytes))
		parser->misplaced = parser->section;
}

/* In GNU ld's map, an output section starts in column 0, an input section in column 1, and a symbol
 * further in. */
static void parse_gnu_line(struct map_parser *parser, char *line)
{
	size_t indent = strspn(line, " \t");
	char *rest = g_strchomp(line + indent);
	uint64_t address, size_bytes;

	if (*rest && !g_str_has_prefix(rest, "0x")) {
		parser->section = strsep(&rest, " \t");
		parser->is_output = indent == 0;
	}
	if (!rest || !parse_hex(&rest, &address))
		return;
	if (!parse_hex(&rest, &size_bytes)) {
		if (*rest && *rest != '(' && !strstr(rest, " = "))
			add_name(parser, address, rest);
	} else if (parser->section && parser->is_output) {
		check_section(parser, address, size_bytes);
	} else if (size_bytes) {
		add_name(parser, address, function_in(parser->section));
	}
	parser->section = NULL;
}

/* A line of lld's map is "VMA LMA SIZE ALIGN NAME", the first three in hex. The name of an output
 * section follows one space, that of an input section nine, and a symbol seventeen. */
static void parse_lld_line(struct map_parser *parser, char *line)
{
	enum {
		ADDRESS,
		LOAD_ADDRESS,
		SIZE,
		ALIGNMENT,
		NUMBERS,
		SYMBOL_INDENT = 17
	};
	uint64_t numbers[NUMBERS];

	for (size_t i = 0; i < NUMBERS; i++)
		numbers[i] = g_ascii_strtoull(line, &line, 16);

	size_t indent = strspn(line, " ");
	const char *name = g_strstrip(line);

	if (indent == 1) {
		parser->section = name;
		check_section(parser, numbers[ADDRESS], numbers[SIZE]);
	} else if (indent == SYMBOL_INDENT && numbers[SIZE]) {
		add_name(parser, numbers[ADDRESS], name);
	}
}

static bool is_from_lld(char *const *lines)
{
	return *lines &&
	       g_regex_match_simple("^\\s*VMA\\s+LMA\\s+Size\\s+Align\\s", *lines, G_REGEX_RAW, 0);
}

static bool check(const struct map_parser *parser, const char *path, GError **error)
{
	if (!parser->has_sleds || g_hash_table_size(parser->names) == 0)
		return XR_FAIL(error, "%s is not a linker's map of a program with sleds", path);
	return !parser->misplaced ||
	       XR_FAIL(error, "%s is the map of another link: its %s differs from the binary's",
		       path, parser->misplaced);
}

GHashTable *xr_linker_map_read(const char *path, struct xr_binary *binary, GError **error)
{
	g_auto(GStrv) lines = xr_text_read_lines(path, LIMIT_BYTES, error);

	if (!lines)
		return NULL;

	struct map_parser parser = { .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				     .binary = binary };
	void (*parse_line)(struct map_parser *, char *) =
		is_from_lld(lines) ? parse_lld_line : parse_gnu_line;

	for (char **line = lines; *line; line++)
		parse_line(&parser, *line);
	if (!check(&parser, path, error))
		g_clear_pointer(&parser.names, g_hash_table_unref);
	return parser.names;
}
