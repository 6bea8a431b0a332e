#include "trace/linker_map.h"

#include "trace/error.h"
#include "trace/text.h"

#include <string.h>

enum {
	LIMIT_BYTES = 1 << 30,
};

struct scan {
	GHashTable *names;
	const char *section; /* an input section whose address is on the next line */
	bool in_text;
	bool has_sleds;
	uint64_t sleds_address;
	uint64_t sleds_bytes;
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

/* An output section starts in column 0, an input section in column 1, and a symbol further in. */
static void take_line(struct scan *scan, char *line)
{
	size_t indent = strspn(line, " \t");
	char *rest = g_strchomp(line + indent);
	uint64_t address, size_bytes;

	if (*rest && !g_str_has_prefix(rest, "0x")) {
		scan->section = strsep(&rest, " \t");
		if (indent == 0)
			scan->in_text = strstr(scan->section, "text") != NULL;
	}
	if (!rest || !take_hex(&rest, &address))
		return;
	if (!take_hex(&rest, &size_bytes)) {
		if (*rest && *rest != '(' && !strstr(rest, " = "))
			add_name(scan, address, rest);
	} else if (indent == 0 && g_strcmp0(scan->section, XR_MAP_SECTION) == 0) {
		scan->has_sleds = true;
		scan->sleds_address = address;
		scan->sleds_bytes = size_bytes;
	} else if (size_bytes) {
		add_name(scan, address, function_in(scan->section));
	}
	scan->section = NULL;
}

static bool check(const struct scan *scan, const char *path, const struct xr_map *sleds,
		  GError **error)
{
	if (!scan->has_sleds || g_hash_table_size(scan->names) == 0)
		return XR_FAIL(error, "%s is not GNU ld's map of a program with sleds", path);
	return !sleds ||
	       (sleds->address == scan->sleds_address && sleds->size_bytes == scan->sleds_bytes) ||
	       XR_FAIL(error, "%s is the map of another link: its " XR_MAP_SECTION " is elsewhere",
		       path);
}

GHashTable *xr_linker_map_read(const char *path, const struct xr_map *sleds, GError **error)
{
	g_auto(GStrv) lines = xr_text_read_lines(path, LIMIT_BYTES, error);

	if (!lines)
		return NULL;

	struct scan scan = { .names = g_hash_table_new_full(NULL, NULL, NULL, g_free) };

	for (char **line = lines; *line; line++)
		take_line(&scan, *line);
	if (!check(&scan, path, sleds, error))
		g_clear_pointer(&scan.names, g_hash_table_unref);
	return scan.names;
}
