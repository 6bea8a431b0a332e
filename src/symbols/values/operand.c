#include "symbols/values/operand.h"

#include "util/errors.h"

#include <string.h>

enum {
	POINTER_BYTES = 8,
	MOST_LISTED_BYTES = 280, /* so that the message fits in the segment's mailbox */
	MOST_MEMBERS = 10000,
};

static void set_type(struct xr_operand *operand, Dwarf_Die declared)
{
	operand->declared = operand->type = declared;
	if (!xr_type_peel(&operand->type))
		operand->type = declared;
}

static const struct xr_piece *find_piece(const struct xr_place *place, uint64_t offset,
					 uint64_t size_bytes)
{
	for (const struct xr_piece *piece = place->pieces; piece < place->pieces + place->count;
	     piece++)
		if (offset >= piece->offset &&
		    offset - piece->offset + size_bytes <= piece->size_bytes)
			return piece;
	return NULL;
}

static bool address_of(const struct xr_operand *operand, uint64_t offset, uint64_t size_bytes,
		       struct xr_fetch *fetch)
{
	const struct xr_piece *piece = find_piece(&operand->place, offset, size_bytes);

	if (operand->is_behind_pointer) {
		*fetch = operand->pointer;
	} else if (piece && piece->base == XR_BASE_STACK) {
		*fetch = (struct xr_fetch){ .base = XR_BASE_STACK };
		offset = offset - piece->offset + piece->stack_offset;
	} else {
		return false;
	}
	fetch->offsets[fetch->loads] = (uint32_t)offset;
	return offset <= UINT32_MAX;
}

bool xr_operand_address(const struct xr_operand *operand, struct xr_fetch *fetch)
{
	Dwarf_Die type = operand->type;

	return address_of(operand, operand->offset_bits / 8, xr_type_bytes(&type), fetch);
}

bool xr_operand_fetch(const struct xr_operand *operand, uint64_t offset_bytes, uint64_t size_bytes,
		      struct xr_fetch *fetch, unsigned *shift)
{
	uint64_t offset = operand->offset_bits / 8 + offset_bytes;

	*shift = operand->offset_bits % 8;
	if (operand->bits)
		size_bytes = (*shift + (uint64_t)operand->bits + 7) / 8;
	if (size_bytes == 0 || size_bytes > sizeof(uint64_t))
		return false;

	const struct xr_piece *piece = find_piece(&operand->place, offset, size_bytes);

	if (piece && piece->base != XR_BASE_STACK) {
		*fetch = (struct xr_fetch){ .base = piece->base };
		*shift += (unsigned)(offset - piece->offset) * 8;
		return true;
	}
	if (!address_of(operand, offset, size_bytes, fetch) || fetch->loads == XR_MAX_LOADS)
		return false;
	fetch->loads++;
	fetch->size_bytes = (uint8_t)size_bytes;
	return true;
}

/* The operand holds a pointer, and becomes what that points to. */
static void go_behind(struct xr_operand *operand, Dwarf_Die declared)
{
	struct xr_operand target = { 0 };
	unsigned shift;

	target.is_behind_pointer =
		xr_operand_fetch(operand, 0, POINTER_BYTES, &target.pointer, &shift);
	set_type(&target, declared);
	*operand = target;
}

struct xr_operand xr_operand_of(const struct xr_parameter *parameter)
{
	struct xr_operand operand = { .place = parameter->place };

	set_type(&operand, parameter->type);
	if (parameter->place.is_indirect)
		go_behind(&operand, parameter->type);
	return operand;
}

struct xr_operand xr_operand_member(const struct xr_operand *record,
				    const struct xr_type_member *member)
{
	struct xr_operand operand = *record;

	set_type(&operand, member->type);
	operand.offset_bits += member->offset_bits;
	operand.bits = member->bits;
	return operand;
}

bool xr_operand_follow(struct xr_operand *operand)
{
	Dwarf_Die declared, peeled;

	if (!xr_type_of(&operand->type, &declared))
		return false;
	peeled = declared;
	if (!xr_type_peel(&peeled))
		return false;
	go_behind(operand, declared);
	return true;
}

struct named_member {
	const char *name;
	struct xr_operand operand;
};

/* Its own members come first, since they hide those of its base classes. */
static void add_members(struct xr_operand record, GArray *found, int depth, unsigned *budget)
{
	if (depth == XR_MAX_TYPE_DEPTH || !xr_type_is_record(&record.type) ||
	    !xr_type_complete(&record.type))
		return;

	g_autoptr(GArray) members = xr_type_members(&record.type);
	const struct xr_type_member *all = (struct xr_type_member *)members->data;

	for (guint i = 0; i < members->len; i++) {
		const struct named_member named = { all[i].name,
						    xr_operand_member(&record, &all[i]) };

		if (named.name)
			g_array_append_val(found, named);
	}
	for (guint i = 0; i < members->len && *budget; i++) {
		--*budget;
		if (!all[i].name)
			add_members(xr_operand_member(&record, &all[i]), found, depth + 1, budget);
	}
}

static GArray *all_members(const struct xr_operand *record)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct named_member));
	unsigned budget = MOST_MEMBERS;

	add_members(*record, found, 0, &budget);
	return found;
}

/* If they are too many to list, those that begin like `wanted` go first. */
static char *list_members(const GArray *members, const char *wanted)
{
	GString *list = g_string_new(NULL);
	size_t total_bytes = 0;
	guint listed = 0;

	for (guint i = 0; i < members->len; i++)
		total_bytes += strlen(g_array_index(members, struct named_member, i).name) + 2;
	for (guint i = 0; i < 2 * members->len && list->len < MOST_LISTED_BYTES; i++) {
		const char *name =
			g_array_index(members, struct named_member, i % members->len).name;
		bool goes_first = total_bytes < MOST_LISTED_BYTES ||
				  g_ascii_strncasecmp(name, wanted, 2) == 0;

		if (goes_first == (i < members->len))
			g_string_append_printf(list, "%s%s", listed++ ? ", " : "", name);
	}
	if (listed < members->len)
		g_string_append_printf(list, " and %u more", members->len - listed);
	return g_string_free(list, FALSE);
}

char *xr_operand_list_members(const struct xr_operand *record)
{
	g_autoptr(GArray) members = all_members(record);

	return list_members(members, "");
}

static bool fail_for_type(struct xr_operand *operand, const char *name, const char *fault,
			  GError **error)
{
	g_autofree char *type = xr_type_name(&operand->declared);

	return XR_FAIL(error, "%s has the type %s, %s", name, type, fault);
}

/* Goes to the first member of that name, or with `is_pointer` to the first that is a pointer to a
 * record. */
static bool find_member(struct xr_operand *record, const char *wanted, bool is_pointer)
{
	g_autoptr(GArray) members = all_members(record);

	for (guint i = 0; i < members->len; i++) {
		const struct named_member *member = &g_array_index(members, struct named_member, i);
		struct xr_operand target = member->operand;

		if (strcmp(member->name, wanted) != 0 ||
		    (is_pointer &&
		     !(dwarf_tag(&target.type) == DW_TAG_pointer_type &&
		       xr_operand_follow(&target) && xr_type_is_record(&target.type))))
			continue;
		*record = member->operand;
		return true;
	}
	return false;
}

/* Goes from a std::shared_ptr or a std::unique_ptr to the plain pointer in it. The second keeps
 * that in a tuple with its deleter, which could be a pointer to a function but not to a record. */
static void unwrap_smart_pointer(struct xr_operand *operand)
{
	struct xr_operand inner = *operand;

	for (int depth = 0; depth < XR_MAX_TYPE_DEPTH; depth++)
		if (!find_member(&inner, "_M_t", false))
			break;
	if (find_member(&inner, "_M_ptr", true) || find_member(&inner, "_M_head_impl", true))
		*operand = inner;
}

/* As in gdb, "." and "->" both take a struct or a pointer to one. */
static bool enter_member(struct xr_operand *operand, const char *name, const char *wanted,
			 GError **error)
{
	struct xr_operand record = *operand;

	if (xr_type_is_smart_pointer(&record.type) && !g_str_has_prefix(wanted, "_M_"))
		unwrap_smart_pointer(&record);
	if (dwarf_tag(&record.type) == DW_TAG_pointer_type)
		xr_operand_follow(&record);
	if (!xr_type_is_record(&record.type))
		return fail_for_type(operand, name, "which has no members", error);
	if (!xr_type_complete(&record.type))
		return fail_for_type(operand, name,
				     "whose members are not in the debug information", error);
	if (find_member(&record, wanted, false)) {
		*operand = record;
		return true;
	}

	const char *cause = xr_type_why_member_is_hidden(&record.type, wanted);
	g_autoptr(GArray) members = all_members(&record);
	g_autofree char *list = list_members(members, wanted);

	if (cause)
		return XR_FAIL(
			error,
			"the member '%s' of %s cannot be captured, as %s; those that can are %s",
			wanted, name, cause, *list ? list : "none");
	return XR_FAIL(error, "%s has no member '%s'; it has %s", name, wanted,
		       *list ? list : "none");
}

static bool enter_element(struct xr_operand *operand, const char *name, uint64_t index,
			  GError **error)
{
	struct xr_operand element = *operand;
	int tag = dwarf_tag(&operand->type);
	Dwarf_Die declared;

	if (tag == DW_TAG_array_type && !xr_type_is_flat_array(&operand->type))
		return XR_FAIL(error, "%s is an array of arrays, which cannot be captured", name);
	if (tag == DW_TAG_array_type && xr_type_of(&operand->type, &declared))
		set_type(&element, declared);
	else if (tag != DW_TAG_pointer_type || !xr_operand_follow(&element))
		return fail_for_type(operand, name, "which has no elements that can be captured",
				     error);
	if (index && xr_type_is_record(&element.type))
		xr_type_complete(&element.type);
	if (index && !xr_type_bytes(&element.type))
		return fail_for_type(operand, name, "whose elements have no known size", error);

	uint64_t count = index && tag == DW_TAG_array_type
				 ? xr_type_bytes(&operand->type) / xr_type_bytes(&element.type)
				 : 0;

	/* An array of 0 or 1 stands for elements that go on past the end of its struct. */
	if (count > 1 && index >= count)
		return XR_FAIL(error, "%s has only %" G_GUINT64_FORMAT " elements", name, count);
	element.offset_bits += index * xr_type_bytes(&element.type) * 8;
	*operand = element;
	return true;
}

bool xr_operand_walk(struct xr_operand *operand, GString *name, const char *steps, GError **error)
{
	while (*steps) {
		const char *word = steps + (*steps == '-' ? 2 : 1);
		size_t length = strcspn(word, ".-[");
		g_autofree char *text = g_strndup(word, length);

		if (xr_type_is_reference(&operand->type))
			xr_operand_follow(operand);
		if (!(*steps == '[' ? enter_element(operand, name->str,
						    g_ascii_strtoull(text, NULL, 10), error)
				    : enter_member(operand, name->str, text, error)))
			return false;
		g_string_append_len(name, steps, word + length - steps);
		steps = word + length;
	}
	return true;
}
