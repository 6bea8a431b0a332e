#include "symbols/definition.h"

#include <dwarf.h>
#include <string.h>

static Dwarf_Addr address_of(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

/* Several rows can share an address. dwarf_getsrc_die() gives the last, which may be of a callee
 * that was inlined at the function's start. The function's own is the first statement. */
static Dwarf_Line *first_statement_at(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Lines *rows;
	size_t count, low = 0;

	if (dwarf_getsrclines(unit, &rows, &count) != 0)
		return NULL;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (address_of(rows, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && address_of(rows, low) == address; low++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, low);
		bool is_statement, ends_sequence;

		if (dwarf_linebeginstatement(row, &is_statement) == 0 && is_statement &&
		    dwarf_lineendsequence(row, &ends_sequence) == 0 && !ends_sequence)
			return row;
	}
	return NULL;
}

char *xr_definition_find(struct xr_binary *binary, uint64_t address, uint32_t *line)
{
	Dwarf_Die *unit = xr_binary_unit(binary, &address);
	Dwarf_Line *row = unit ? first_statement_at(unit, address) : NULL;
	const char *path = dwarf_linesrc(row, NULL, NULL);
	Dwarf_Attribute attribute;
	int number;

	if (!path || dwarf_lineno(row, &number) != 0 || number <= 0)
		return NULL;
	*line = (uint32_t)number;

	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (*path == '/' || !folder || *folder != '/')
		return g_strdup(path);
	return g_build_filename(folder, path + (g_str_has_prefix(path, "./") ? 2 : 0), NULL);
}

size_t xr_definition_table_bytes(struct xr_binary *binary)
{
	const char *build_id = xr_binary_build_id(binary);
	uint64_t address, size_bytes;

	if (xr_binary_section(binary, ".debug_line", &address, &size_bytes) ||
	    xr_binary_section(binary, ".zdebug_line", &address, &size_bytes))
		return size_bytes;

	g_autofree char *installed = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug",
						     build_id, build_id + strnlen(build_id, 2));
	bool is_separate = xr_binary_section(binary, ".gnu_debuglink", &address, &size_bytes) ||
			   g_file_test(installed, G_FILE_TEST_EXISTS);

	return is_separate ? SIZE_MAX : 0;
}
