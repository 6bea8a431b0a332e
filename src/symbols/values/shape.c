#include "symbols/values/shape.h"

#include <string.h>

enum {
	POINTER_BYTES = 8,
	MOST_TYPES = 10000, /* that one shape is made of; a damaged file can have a cycle */
};

struct shape_walk {
	struct xr_shape *shape;
	unsigned types;
};

static void mark(struct xr_shape *shape, uint64_t offset, uint64_t size_bytes,
		 enum xr_byte_class class)
{
	for (uint64_t at = offset; at < XR_SHAPE_BYTES && at - offset < size_bytes; at++)
		shape->classes[at] |= class;
}

static void add_scalar(struct xr_shape *shape, uint64_t offset, uint64_t size_bytes,
		       enum xr_byte_class class)
{
	shape->is_known &= size_bytes != 0;
	shape->is_unaligned |= size_bytes && offset % size_bytes;
	shape->align_bytes = MAX(shape->align_bytes, size_bytes);
	mark(shape, offset, size_bytes, class);
}

static void add_float(struct xr_shape *shape, Dwarf_Die *type, uint64_t offset, uint64_t size_bytes)
{
	const char *name = dwarf_diename(type);

	shape->is_known &= size_bytes == sizeof(float) || size_bytes == sizeof(double) ||
			   (name && g_str_has_suffix(name, "long double"));
	add_scalar(shape, offset, size_bytes,
		   size_bytes == sizeof(float)	  ? XR_BYTE_FLOAT
		   : size_bytes == sizeof(double) ? XR_BYTE_DOUBLE
						  : XR_BYTE_LONG_DOUBLE);
}

static void add_base_type(struct xr_shape *shape, Dwarf_Die *type, uint64_t offset)
{
	uint64_t encoding = xr_die_number(type, DW_AT_encoding, 0);
	uint64_t size_bytes = xr_type_bytes(type);

	if (encoding == DW_ATE_float) {
		add_float(shape, type, offset, size_bytes);
	} else if (encoding == DW_ATE_complex_float) {
		add_float(shape, type, offset, size_bytes / 2);
		add_float(shape, type, offset + size_bytes / 2, size_bytes / 2);
	} else {
		shape->is_known &= encoding <= DW_ATE_unsigned_char || encoding == DW_ATE_UTF;
		add_scalar(shape, offset, size_bytes, XR_BYTE_INTEGER);
	}
}

static bool is_user_provided(Dwarf_Die *method)
{
	return !xr_die_flag(method, DW_AT_artificial) && !xr_die_flag(method, DW_AT_deleted) &&
	       xr_die_number(method, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class;
}

/* Whether it is a copy or move constructor. A constructor's name lacks the template arguments. */
static bool copies(Dwarf_Die *method, const char *class_name)
{
	const char *name = dwarf_diename(method);
	size_t length = strcspn(class_name, "<");
	Dwarf_Die parameter, type;
	int end;

	if (!name || strlen(name) != length || strncmp(name, class_name, length) != 0)
		return false;
	for (end = dwarf_child(method, &parameter);
	     !end && xr_die_flag(&parameter, DW_AT_artificial);)
		end = dwarf_siblingof(&parameter, &parameter);
	return !end && xr_type_of(&parameter, &type) && xr_type_peel(&type) &&
	       xr_type_is_reference(&type) && xr_type_of(&type, &type) && xr_type_peel(&type) &&
	       !g_strcmp0(dwarf_diename(&type), class_name) &&
	       dwarf_siblingof(&parameter, &parameter) != 0;
}

/* Clang says so. For GCC, this follows "non-trivial for the purposes of calls" in the Itanium C++
 * ABI, except that the caller looks at the members and the base classes. */
static bool is_by_reference(Dwarf_Die *record)
{
	const char *class_name = dwarf_diename(record);
	unsigned constructors = 0, deleted = 0;
	Dwarf_Die child;

	if (dwarf_hasattr(record, DW_AT_calling_convention))
		return xr_die_number(record, DW_AT_calling_convention, 0) ==
		       DW_CC_pass_by_reference;
	for (int end = dwarf_child(record, &child); !end; end = dwarf_siblingof(&child, &child)) {
		const char *name = dwarf_diename(&child);

		if (xr_die_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none) !=
		    DW_VIRTUALITY_none)
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram || !name || !class_name)
			continue;

		bool is_copy = copies(&child, class_name);

		if ((is_copy || name[0] == '~') && is_user_provided(&child))
			return true;
		constructors += is_copy;
		deleted += is_copy && xr_die_flag(&child, DW_AT_deleted);
	}
	return constructors && deleted == constructors;
}

static void add_type(struct shape_walk *walk, Dwarf_Die type, uint64_t offset, int depth);

static void add_record(struct shape_walk *walk, Dwarf_Die *type, uint64_t offset, int depth)
{
	struct xr_shape *shape = walk->shape;
	struct xr_string_layout string;

	shape->is_by_reference = xr_type_is_string(type, &string) && string.owns_text;
	if (shape->is_by_reference)
		return;
	shape->is_known &= xr_type_complete(type);
	shape->is_by_reference = is_by_reference(type);
	shape->align_bytes = MAX(shape->align_bytes, xr_die_number(type, DW_AT_alignment, 0));

	g_autoptr(GArray) members = xr_type_members(type);

	for (guint i = 0; i < members->len && !shape->is_by_reference; i++) {
		const struct xr_type_member *member =
			&g_array_index(members, struct xr_type_member, i);
		uint64_t at = offset + member->offset_bits / 8;

		if (member->bits)
			mark(shape, at, (member->offset_bits % 8 + member->bits + 7) / 8,
			     XR_BYTE_INTEGER);
		else
			add_type(walk, member->type, at, depth + 1);
	}
	/* Clang's word is final, as for a class with the attribute trivial_abi. */
	if (depth == 0 && shape->is_by_reference &&
	    xr_die_number(type, DW_AT_calling_convention, 0) == DW_CC_pass_by_value)
		shape->is_known = shape->is_by_reference = false;
}

static void add_array(struct shape_walk *walk, Dwarf_Die *type, uint64_t offset, int depth)
{
	uint64_t size_bytes = xr_type_bytes(type), at = 0;
	Dwarf_Die element;

	if (dwarf_hasattr(type, DW_AT_GNU_vector) || !xr_type_of(type, &element) ||
	    !xr_type_peel(&element) || !size_bytes || !xr_type_bytes(&element)) {
		walk->shape->is_known = false;
		return;
	}
	do {
		add_type(walk, element, offset + at, depth + 1);
		at += xr_type_bytes(&element);
	} while (at < size_bytes && offset + at < XR_SHAPE_BYTES && walk->shape->is_known &&
		 !walk->shape->is_by_reference);
}

static void add_type(struct shape_walk *walk, Dwarf_Die type, uint64_t offset, int depth)
{
	struct xr_shape *shape = walk->shape;
	int tag = depth < XR_MAX_TYPE_DEPTH && ++walk->types < MOST_TYPES && xr_type_peel(&type)
			  ? dwarf_tag(&type)
			  : 0;

	if (tag == DW_TAG_base_type)
		add_base_type(shape, &type, offset);
	else if (tag == DW_TAG_enumeration_type)
		add_scalar(shape, offset, xr_type_bytes(&type), XR_BYTE_INTEGER);
	else if (tag == DW_TAG_array_type)
		add_array(walk, &type, offset, depth);
	else if (tag && xr_type_is_record(&type))
		add_record(walk, &type, offset, depth);
	else if (tag == DW_TAG_pointer_type || xr_type_is_reference(&type))
		add_scalar(shape, offset, POINTER_BYTES, XR_BYTE_INTEGER);
	else
		shape->is_known = false;
}

void xr_shape_of(Dwarf_Die *die, struct xr_shape *shape)
{
	struct shape_walk walk = { shape, 0 };
	struct xr_string_layout string;
	Dwarf_Die type;

	*shape = (struct xr_shape){ .is_known = true };
	if (!xr_type_of(die, &type) || !xr_type_peel(&type))
		return;
	shape->is_record = xr_type_is_record(&type);
	if (shape->is_record && !(xr_type_is_string(&type, &string) && string.owns_text) &&
	    !xr_type_complete(&type)) {
		shape->is_known = false;
		return;
	}
	shape->size_bytes = xr_type_bytes(&type);
	add_type(&walk, type, 0, 0);
	shape->is_known |= shape->is_by_reference;
}
