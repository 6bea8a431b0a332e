#include "symbols/linker_map.h"

#include "util/error.h"
#include "util/text.h"

#include <string.h>

enum {
	LIMIT_BYTES = 1 << 30,
};

struct scan {
	GHashTable *names;
	const char *section; /* whose address may be on the next line */
	bool is_output;
	bool in_text;
	bool has_sleds;
	struct xr_binary *binary;
	const char *misplaced; /* an output section that the binary has elsewhere */
};

static bool take_hex(char **text, uint64_t *number)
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

static void add_name(struct scan *scan, uint64_t address, const char *name)
{
	if (scan->in_text && name && !g_hash_table_contains(scan->names, (void *)address))
		g_hash_table_insert(scan->names, (void *)address, g_strdup(name));
}

static void check_section(struct scan *scan, uint64_t address, uint64_t size_bytes)
{
	uint64_t true_address, true_bytes;

	scan->has_sleds |= strcmp(scan->section, XR_MAP_SECTION) == 0;
	if (scan->binary && address && size_bytes &&
	    xr_binary_section(scan->binary, scan->section, &true_address, &true_bytes) &&
	    (address != true_address || size_bytes != true_bytes))
		scan->misplaced = scan->section;
}

/* An output section starts in column 0, an input section in column 1, and a symbol further in. */
static void take_line(struct scan *scan, char *line)
{
	size_t indent = strspn(line, " \t");
	char *rest = g_strchomp(line + indent);
	uint64_t address, size_bytes;

	if (*rest && !g_str_has_prefix(rest, "0x")) {
		scan->section = strsep(&rest, " \t");
		scan->is_output = indent == 0;
		if (scan->is_output)
			scan->in_text = strstr(scan->section, "text") != NULL;
	}
	if (!rest || !take_hex(&rest, &address))
		return;
	if (!take_hex(&rest, &size_bytes)) {
		if (*rest && *rest != '(' && !strstr(rest, " = "))
			add_name(scan, address, rest);
	} else if (scan->section && scan->is_output) {
		check_section(scan, address, size_bytes);
	} else if (size_bytes) {
		add_name(scan, address, function_in(scan->section));
	}
	scan->section = NULL;
}

static bool check(const struct scan *scan, const char *path, GError **error)
{
	if (!scan->has_sleds || g_hash_table_size(scan->names) == 0)
		return XR_FAIL(error, "%s is not GNU ld's map of a program with sleds", path);
	return !scan->misplaced ||
	       XR_FAIL(error, "%s is the map of another link: its %s differs from the binary's",
		       path, scan->misplaced);
}

GHashTable *xr_linker_map_read(const char *path, struct xr_binary *binary, GError **error)
{
	g_auto(GStrv) lines = xr_text_read_lines(path, LIMIT_BYTES, error);

	if (!lines)
		return NULL;

	struct scan scan = { .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			     .binary = binary };

	for (char **line = lines; *line; line++)
		take_line(&scan, *line);
	if (!check(&scan, path, error))
		g_clear_pointer(&scan.names, g_hash_table_unref);
	return scan.names;
}
