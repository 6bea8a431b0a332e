#include "symbols/values/types.h"

#include <stdlib.h>
#include <string.h>

enum {
	MOST_SEARCHED_ENTRIES = 100000,
};

uint64_t xr_die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ? otherwise
										      : number;
}

bool xr_die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag = false;

	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

bool xr_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

bool xr_type_peel(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (dwarf_peel_type(type, type) != 0)
		return false;
	/* With -fdebug-types-section, this entry only refers to the real one. */
	return !dwarf_attr(type, DW_AT_signature, &attribute) ||
	       dwarf_formref_die(&attribute, type);
}

static void append_name(GString *text, Dwarf_Die type, int depth)
{
	int tag = dwarf_tag(&type);
	const char *name = dwarf_diename(&type);
	Dwarf_Die inner;
	bool has_inner = depth < XR_MAX_TYPE_DEPTH && xr_type_of(&type, &inner);
	bool is_const_pointer =
		tag == DW_TAG_const_type && has_inner && dwarf_tag(&inner) == DW_TAG_pointer_type;

	if (name || xr_type_is_record(&type) || tag == DW_TAG_enumeration_type ||
	    tag == DW_TAG_subroutine_type) {
		g_string_append(text, name			      ? name
				      : tag == DW_TAG_subroutine_type ? "function"
								      : "(anonymous)");
		return;
	}
	if (tag == DW_TAG_const_type && !is_const_pointer)
		g_string_append(text, "const ");
	if (has_inner)
		append_name(text, inner, depth + 1);
	else
		g_string_append(text, "void");
	if (tag == DW_TAG_pointer_type)
		g_string_append(text, g_str_has_suffix(text->str, "*") ? "*" : " *");
	else if (xr_type_is_reference(&type))
		g_string_append(text, tag == DW_TAG_reference_type ? " &" : " &&");
	else if (tag == DW_TAG_array_type)
		g_string_append(text, "[]");
}

char *xr_type_name(Dwarf_Die *type)
{
	GString *text = g_string_new(NULL);

	append_name(text, *type, 0);
	return g_string_free(text, FALSE);
}

uint64_t xr_type_bytes(Dwarf_Die *type)
{
	Dwarf_Word size_bytes;

	return dwarf_aggregate_size(type, &size_bytes) ? 0 : size_bytes;
}

bool xr_type_is_record(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool xr_type_is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

bool xr_type_is_flat_array(Dwarf_Die *type)
{
	Dwarf_Die range;

	return dwarf_tag(type) == DW_TAG_array_type && dwarf_child(type, &range) == 0 &&
	       dwarf_siblingof(&range, &range) != 0;
}

bool xr_type_has_chars(Dwarf_Die *type)
{
	Dwarf_Die element;

	return (dwarf_tag(type) == DW_TAG_pointer_type || xr_type_is_flat_array(type)) &&
	       xr_type_of(type, &element) && xr_type_peel(&element) &&
	       dwarf_tag(&element) == DW_TAG_base_type &&
	       !g_strcmp0(dwarf_diename(&element), "char");
}

/* The names of the namespaces and classes around the type, outermost first, and then its own. NULL
 * if one of them has no name, so that the type is private to its unit. */
static GPtrArray *qualified_name(Dwarf_Die *type)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	Dwarf_Die *scopes = NULL;
	int count = dwarf_getscopes_die(type, &scopes);

	for (int i = count - 2; i >= 0; i--)
		g_ptr_array_add(names, (void *)dwarf_diename(&scopes[i]));
	free(scopes);
	return names->len && !g_ptr_array_find(names, NULL, NULL) ? g_steal_pointer(&names) : NULL;
}

bool xr_type_is_string(Dwarf_Die *type, struct xr_string_layout *layout)
{
	const char *name = xr_type_is_record(type) ? dwarf_diename(type) : NULL;
	bool is_view = name && g_str_has_prefix(name, "basic_string_view<char,");

	if (!name || !(is_view || (g_str_has_prefix(name, "basic_string<char,") &&
				   strstr(name, " std::allocator<char>"))))
		return false;

	g_autoptr(GPtrArray) names = qualified_name(type);

	*layout = is_view ? (struct xr_string_layout){ .pointer_at = 8 }
			  : (struct xr_string_layout){ .length_at = 8, .owns_text = true };
	return names && names->len == (is_view ? 2 : 3) && strcmp(names->pdata[0], "std") == 0 &&
	       (is_view || strcmp(names->pdata[1], "__cxx11") == 0);
}

bool xr_type_is_smart_pointer(Dwarf_Die *type)
{
	const char *name = xr_type_is_record(type) ? dwarf_diename(type) : NULL;

	if (!name ||
	    !(g_str_has_prefix(name, "unique_ptr<") || g_str_has_prefix(name, "shared_ptr<")))
		return false;

	g_autoptr(GPtrArray) names = qualified_name(type);

	return names && names->len == 2 && strcmp(names->pdata[0], "std") == 0;
}

static bool find_definition(Dwarf_Die *scope, const GPtrArray *names, guint level, Dwarf_Die *found)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (!(xr_type_is_record(&child) || dwarf_tag(&child) == DW_TAG_namespace) ||
		    g_strcmp0(dwarf_diename(&child), names->pdata[level]) != 0)
			continue;
		if (level + 1 < names->len && find_definition(&child, names, level + 1, found))
			return true;
		if (level + 1 == names->len && dwarf_hasattr(&child, DW_AT_byte_size)) {
			*found = child;
			return true;
		}
	}
	return false;
}

/* In C, two files may give one name to different structs. */
static bool is_same_definition(Dwarf_Die *a, Dwarf_Die *b)
{
	return xr_type_bytes(a) == xr_type_bytes(b) &&
	       xr_die_number(a, DW_AT_decl_line, 0) == xr_die_number(b, DW_AT_decl_line, 0);
}

bool xr_type_complete(Dwarf_Die *type)
{
	if (dwarf_hasattr(type, DW_AT_byte_size))
		return true;

	g_autoptr(GPtrArray) names = qualified_name(type);
	Dwarf *dwarf = dwarf_cu_getdwarf(type->cu);
	Dwarf_Die root, found, first;
	bool is_found = false;

	if (!names || names->len > XR_MAX_TYPE_DEPTH)
		return false;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
		if (!find_definition(&root, names, 0, &found))
			continue;
		if (is_found && !is_same_definition(&first, &found))
			return false;
		first = found;
		is_found = true;
		/* C++ allows only one definition. */
		if (names->len > 1 || dwarf_tag(&found) == DW_TAG_class_type)
			break;
	}
	if (is_found)
		*type = first;
	return is_found;
}

/* Before version 4, DWARF counts from the top bit of the integer that holds the field. */
static uint64_t offset_in_bits(Dwarf_Die *die, struct xr_type_member *member, uint64_t offset_bytes)
{
	Dwarf_Attribute attribute;
	Dwarf_Sword from_top;
	Dwarf_Die peeled = member->type;

	if (dwarf_formsdata(dwarf_attr(die, DW_AT_bit_offset, &attribute), &from_top) ||
	    !xr_type_peel(&peeled))
		return xr_die_number(die, DW_AT_data_bit_offset, offset_bytes * 8);
	return (offset_bytes + xr_die_number(die, DW_AT_byte_size, xr_type_bytes(&peeled))) * 8 -
	       (uint64_t)from_top - member->bits;
}

/* False if the offset is computed at run time. */
static bool read_offset(Dwarf_Die *die, uint64_t *offset_bytes)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;

	*offset_bytes = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    dwarf_formudata(&attribute, offset_bytes) == 0)
		return true;
	if (dwarf_getlocation(&attribute, &steps, &count) || count != 1 ||
	    steps->atom != DW_OP_plus_uconst)
		return false;
	*offset_bytes = steps->number;
	return true;
}

GArray *xr_type_members(Dwarf_Die *type)
{
	GArray *members = g_array_new(FALSE, FALSE, sizeof(struct xr_type_member));
	Dwarf_Die die;

	for (int end = dwarf_child(type, &die); !end; end = dwarf_siblingof(&die, &die)) {
		struct xr_type_member member;
		uint64_t offset_bytes;

		if ((dwarf_tag(&die) != DW_TAG_member && dwarf_tag(&die) != DW_TAG_inheritance) ||
		    dwarf_hasattr(&die, DW_AT_declaration) || !xr_type_of(&die, &member.type) ||
		    !read_offset(&die, &offset_bytes))
			continue;
		member.name = dwarf_diename(&die);
		member.bits = (uint32_t)xr_die_number(&die, DW_AT_bit_size, 0);
		member.offset_bits = offset_in_bits(&die, &member, offset_bytes);
		g_array_append_val(members, member);
	}
	return members;
}

struct hidden_search {
	const char *name;
	const char *cause;
	bool lacks_a_base;
	unsigned budget;
};

static void find_hidden(Dwarf_Die *type, bool is_virtual, int depth, struct hidden_search *search)
{
	Dwarf_Die die, base;

	for (int end = dwarf_child(type, &die); !end && !search->cause && search->budget;
	     end = dwarf_siblingof(&die, &die), search->budget--) {
		int tag = dwarf_tag(&die);
		bool is_static = tag == DW_TAG_variable ||
				 (tag == DW_TAG_member && dwarf_hasattr(&die, DW_AT_declaration));

		if (tag == DW_TAG_inheritance && depth < XR_MAX_TYPE_DEPTH &&
		    xr_type_of(&die, &base) && xr_type_peel(&base)) {
			search->lacks_a_base |= !xr_type_complete(&base);
			find_hidden(&base, is_virtual || xr_die_number(&die, DW_AT_virtuality, 0),
				    depth + 1, search);
		} else if (g_strcmp0(dwarf_diename(&die), search->name) != 0) {
			continue;
		} else if (is_static) {
			search->cause = "it is static";
		} else if (tag == DW_TAG_subprogram) {
			search->cause = "it is a function";
		} else if (tag == DW_TAG_member && is_virtual) {
			search->cause = "it is in a virtual base class";
		}
	}
}

const char *xr_type_why_member_is_hidden(Dwarf_Die *type, const char *name)
{
	struct hidden_search search = { name, .budget = MOST_SEARCHED_ENTRIES };

	find_hidden(type, false, 0, &search);
	if (!search.cause && search.lacks_a_base)
		return "it may be in a base class whose members are not in the debug information";
	return search.cause;
}
