#include "symbols/members.h"

#include <dwarf.h>
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>

enum {
	MOST_LEVELS = 32, /* of scopes, and of members; a damaged file can have a cycle */
};

static bool is_at(Dwarf_Die *variable, uint64_t address)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr found;
	Dwarf_Op *steps;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &steps, &count) || count != 1)
		return false;
	if (steps->atom == DW_OP_addr)
		return steps->number == address;
	return steps->atom == DW_OP_addrx && !dwarf_getlocation_attr(&location, steps, &indexed) &&
	       !dwarf_formaddr(&indexed, &found) && found == address;
}

/* Searches the unit, and the namespaces, functions and blocks in it. */
static bool find_variable(Dwarf_Die *unit, uint64_t address, Dwarf_Die *variable)
{
	Dwarf_Die path[MOST_LEVELS];

	for (int level = dwarf_child(unit, path) ? -1 : 0; level >= 0;) {
		int tag = dwarf_tag(&path[level]);
		bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
				tag == DW_TAG_lexical_block;

		if (tag == DW_TAG_variable && is_at(&path[level], address)) {
			*variable = path[level];
			return true;
		}
		if (is_scope && level + 1 < MOST_LEVELS &&
		    dwarf_child(&path[level], &path[level + 1]) == 0) {
			level++;
			continue;
		}
		while (level >= 0 && dwarf_siblingof(&path[level], &path[level]))
			level--;
	}
	return false;
}

/* Without typedefs and qualifiers. `type` may be `die`. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

/* These two replace the type and the offset with those of the part that holds the offset. */
static bool enter_member(Dwarf_Die *type, uint64_t *offset, GString *path)
{
	uint64_t best_start = 0;
	Dwarf_Die member, best;
	bool found = false;

	/* Sizes are no help: clang leaves out the types that another unit defines. An empty base
	 * class has the offset of the member after it, which wins. */
	for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
		uint64_t start = number_of(&member, DW_AT_data_member_location, UINT64_MAX);

		if (start > *offset || start < best_start)
			continue;
		best = member;
		best_start = start;
		found = true;
	}
	if (!found || !type_of(&best, type))
		return false;

	const char *name = dwarf_diename(&best);

	if (name && !(name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1]))))
		g_string_append_printf(path, ".%s", name);
	*offset -= best_start;
	return true;
}

static bool enter_element(Dwarf_Die *type, uint64_t *offset, GString *path)
{
	Dwarf_Word size_bytes;
	Dwarf_Die range;

	if (dwarf_aggregate_size(type, &size_bytes))
		return false;
	for (int end = dwarf_child(type, &range); !end; end = dwarf_siblingof(&range, &range)) {
		uint64_t count = number_of(&range, DW_AT_count,
					   number_of(&range, DW_AT_upper_bound, UINT64_MAX) + 1);

		if (count == 0 || size_bytes < count)
			return false;
		size_bytes /= count;
		g_string_append_printf(path, "[%" PRIu64 "]", *offset / size_bytes);
		*offset %= size_bytes;
	}
	return type_of(type, type);
}

static char *path_in(Dwarf_Die *variable, uint64_t offset)
{
	GString *path = g_string_new(NULL);
	Dwarf_Die type;
	bool goes_on = type_of(variable, &type);

	for (int level = 0; goes_on && level < MOST_LEVELS; level++) {
		int tag = dwarf_tag(&type);

		if (tag == DW_TAG_array_type)
			goes_on = enter_element(&type, &offset, path);
		else
			goes_on = (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
				  enter_member(&type, &offset, path);
	}
	if (offset)
		g_string_append_printf(path, "+%#" PRIx64, offset);
	return g_string_free(path, FALSE);
}

char *xr_member_path(Dwarf *dwarf, uint64_t address, uint64_t offset)
{
	Dwarf_Die root, variable;

	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
		if (find_variable(&root, address, &variable))
			return path_in(&variable, offset);
	return NULL;
}
