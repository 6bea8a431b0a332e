#include "symbols/values/capture.h"

#include "symbols/values/operand.h"
#include "util/errors.h"

#include <string.h>
#include <zlib.h>

#define RESULT_NAME "result"

enum {
	WORD_BYTES = 8,
	RAW_ARGUMENTS = 6,
	SMALL_STRUCT_VALUES = 8,
	MOST_ENUMERATORS = 4096,
	/* So many values and fetches are always left for the result. */
	RESULT_ROOM = SMALL_STRUCT_VALUES,
};

static void free_value(void *pointer)
{
	struct xr_captured_value *value = pointer;

	g_free(value->name);
	g_free(value->type);
	if (!value->enumerators)
		return;
	g_array_unref(value->enumerators);
	g_string_free(value->enumerator_names, TRUE);
}

static void init_list(struct xr_captured_list *list)
{
	list->values = g_array_new(FALSE, FALSE, sizeof(struct xr_captured_value));
	list->fetches = g_array_new(FALSE, FALSE, sizeof(struct xr_fetch));
	g_array_set_clear_func(list->values, free_value);
}

struct xr_capture *xr_capture_new(void)
{
	struct xr_capture *capture = g_new0(struct xr_capture, 1);

	init_list(&capture->arguments);
	init_list(&capture->result);
	return capture;
}

void xr_capture_free(void *pointer)
{
	struct xr_capture *capture = pointer;

	g_array_unref(capture->arguments.values);
	g_array_unref(capture->arguments.fetches);
	g_array_unref(capture->result.values);
	g_array_unref(capture->result.fetches);
	g_free(capture);
}

static struct xr_captured_value *value_at(const struct xr_captured_list *list, guint index)
{
	return &g_array_index(list->values, struct xr_captured_value, index);
}

/* Adds a value that is unavailable, until it gets a fetch. It takes over `type`. */
static struct xr_captured_value *add_value(struct xr_captured_list *list, const char *name,
					   char *type)
{
	const struct xr_captured_value value = { g_strdup(name), type, .fetch = XR_NO_FETCH };

	g_array_append_val(list->values, value);
	return value_at(list, list->values->len - 1);
}

static int add_fetch(struct xr_captured_list *list, struct xr_fetch fetch,
		     enum xr_fetch_action action)
{
	fetch.action = (uint8_t)action;
	g_array_append_val(list->fetches, fetch);
	return (int)list->fetches->len - 1;
}

/* Removes the values from the `count`th on, with their fetches. */
static void cut_list(struct xr_captured_list *list, guint count)
{
	int last_fetch = XR_NO_FETCH;

	g_array_set_size(list->values, count);
	for (guint i = 0; i < count; i++)
		last_fetch = MAX(last_fetch, value_at(list, i)->fetch);
	g_array_set_size(list->fetches, (guint)(last_fetch + 1));
}

/* Returns whether it had no more than `most` values, and no more fetches. */
static bool limit_list(struct xr_captured_list *list, guint most)
{
	guint count = list->values->len;

	while (list->values->len > most || list->fetches->len > most)
		cut_list(list, MIN(list->values->len - 1, most));
	return list->values->len == count;
}

static enum xr_value_kind kind_of_number(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	uint64_t size_bytes = xr_type_bytes(type);
	Dwarf_Die base = *type;

	if (tag == DW_TAG_pointer_type || xr_type_is_reference(type))
		return XR_VALUE_POINTER;
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || size_bytes > WORD_BYTES)
		return XR_VALUE_OPAQUE;
	if (xr_type_of(type, &base))
		xr_type_peel(&base);
	switch (xr_die_number(&base, DW_AT_encoding, DW_ATE_signed)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return XR_VALUE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return XR_VALUE_UNSIGNED;
	case DW_ATE_boolean:
		return tag == DW_TAG_base_type ? XR_VALUE_BOOL : XR_VALUE_UNSIGNED;
	case DW_ATE_float:
		return size_bytes >= sizeof(float) ? XR_VALUE_FLOAT : XR_VALUE_OPAQUE;
	default:
		return XR_VALUE_OPAQUE;
	}
}

/* Compilers write a negative enumerator in a signed form, which dwarf_formudata() extends. */
static void add_enumerators(struct xr_captured_value *value, Dwarf_Die *type)
{
	Dwarf_Die child;

	value->enumerators = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	value->enumerator_names = g_string_new(NULL);
	for (int end = dwarf_child(type, &child);
	     !end && value->enumerators->len < MOST_ENUMERATORS;
	     end = dwarf_siblingof(&child, &child)) {
		const char *name = dwarf_diename(&child);
		uint64_t number = xr_die_number(&child, DW_AT_const_value, 0);

		if (dwarf_tag(&child) != DW_TAG_enumerator || !name)
			continue;
		g_array_append_val(value->enumerators, number);
		g_string_append_len(value->enumerator_names, name, (gssize)strlen(name) + 1);
	}
}

/* `value` has the kind and the size of the number that `fetch` gives. */
static void apply_format(struct xr_captured_value *value, enum xr_value_format format)
{
	if (format == XR_AS_STRING) {
		value->kind = XR_VALUE_STRING;
	} else if (format == XR_AS_HEX) {
		value->kind = XR_VALUE_POINTER;
	} else if (format == XR_AS_INT) {
		value->kind = XR_VALUE_SIGNED;
		value->bits = MIN(value->bits, 32);
	}
}

static void add_number(struct xr_captured_list *list, const char *name, struct xr_operand *operand,
		       enum xr_value_format format)
{
	struct xr_captured_value *value = add_value(list, name, xr_type_name(&operand->declared));
	struct xr_fetch fetch;

	value->kind = kind_of_number(&operand->type);
	value->size_bytes = value->kind == XR_VALUE_POINTER
				    ? WORD_BYTES
				    : (uint32_t)xr_type_bytes(&operand->type);
	if (value->kind == XR_VALUE_OPAQUE)
		return;
	value->bits = value->kind == XR_VALUE_BOOL ? 1
		      : operand->bits		   ? operand->bits
						   : value->size_bytes * 8;
	if (format == XR_AS_DECLARED && dwarf_tag(&operand->type) == DW_TAG_enumeration_type)
		add_enumerators(value, &operand->type);
	apply_format(value, format == XR_AS_DECLARED && xr_type_has_chars(&operand->type)
				    ? XR_AS_STRING
				    : format);
	if (xr_operand_fetch(operand, 0, value->size_bytes, &fetch, &value->shift))
		value->fetch = add_fetch(list, fetch,
					 value->kind == XR_VALUE_STRING ? XR_FETCH_C_STRING
									: XR_FETCH_NUMBER);
}

static struct xr_captured_value *add_string(struct xr_captured_list *list, const char *name,
					    struct xr_operand *operand)
{
	struct xr_captured_value *value = add_value(list, name, xr_type_name(&operand->declared));

	value->kind = XR_VALUE_STRING;
	value->size_bytes = (uint32_t)xr_type_bytes(&operand->type);
	return value;
}

static void add_char_array(struct xr_captured_list *list, const char *name,
			   struct xr_operand *operand)
{
	struct xr_captured_value *value = add_string(list, name, operand);
	struct xr_fetch fetch;

	if (!xr_operand_address(operand, &fetch))
		return;
	/* An array of 0 or 1 stands for text that goes on past the end of its struct. */
	fetch.array_bytes = value->size_bytes;
	value->fetch = add_fetch(list, fetch,
				 value->size_bytes > 1 ? XR_FETCH_CHAR_ARRAY : XR_FETCH_C_STRING);
}

static void add_string_class(struct xr_captured_list *list, const char *name,
			     struct xr_operand *operand, const struct xr_string_layout *layout)
{
	struct xr_captured_value *value = add_string(list, name, operand);
	struct xr_fetch length, pointer;
	unsigned shift;

	if (!xr_operand_fetch(operand, layout->length_at, WORD_BYTES, &length, &shift) ||
	    !xr_operand_fetch(operand, layout->pointer_at, WORD_BYTES, &pointer, &shift))
		return;
	add_fetch(list, length, XR_FETCH_NUMBER);
	value->fetch = add_fetch(list, pointer, XR_FETCH_SIZED_STRING);
}

static bool add_operand(struct xr_captured_list *list, const char *name, struct xr_operand operand,
			enum xr_value_format format, int depth);

/* For a base class or an anonymous union that cannot be captured. Under the name of the struct that
 * it is in, it would seem to say that all of that is unavailable. */
static void name_after_type(struct xr_captured_value *value)
{
	g_autofree char *outer = value->name;

	value->name = g_strconcat(outer, ".", value->type, NULL);
}

/* Adds a small struct as its members. Returns false, with nothing added, for any other record.
 * Which member of a union is in use, we cannot know. */
static bool add_members(struct xr_captured_list *list, const char *name, struct xr_operand *record,
			int depth)
{
	guint first = list->values->len;

	if (dwarf_tag(&record->type) == DW_TAG_union_type || depth >= XR_MAX_TYPE_DEPTH / 2 ||
	    !xr_type_complete(&record->type))
		return false;

	g_autoptr(GArray) members = xr_type_members(&record->type);
	bool is_small = members->len <= SMALL_STRUCT_VALUES;

	for (guint i = 0; i < members->len && is_small; i++) {
		const struct xr_type_member *member =
			&g_array_index(members, struct xr_type_member, i);
		g_autofree char *full = !member->name ? g_strdup(name)
					: *name == '*'
						? g_strconcat(name + 1, "->", member->name, NULL)
						: g_strconcat(name, ".", member->name, NULL);

		if (member->name && g_str_has_prefix(member->name, "_vptr"))
			continue;
		if (!add_operand(list, full, xr_operand_member(record, member), XR_AS_DECLARED,
				 depth + 1) &&
		    !member->name)
			name_after_type(value_at(list, list->values->len - 1));
		is_small = list->values->len - first <= SMALL_STRUCT_VALUES;
	}
	if (!is_small)
		cut_list(list, first);
	return is_small;
}

/* Returns false if the type cannot be captured. The value is then added as unavailable. */
static bool add_operand(struct xr_captured_list *list, const char *name, struct xr_operand operand,
			enum xr_value_format format, int depth)
{
	struct xr_operand target = operand;
	struct xr_string_layout layout;

	/* A reference stands for what it refers to, or else for its address. A member that refers
	 * to another struct could lead back to its own. */
	if (xr_type_is_reference(&operand.type) && format != XR_AS_HEX &&
	    depth < XR_MAX_TYPE_DEPTH && xr_operand_follow(&target) &&
	    (depth == 0 || !xr_type_is_record(&target.type) ||
	     xr_type_is_string(&target.type, &layout))) {
		guint first = list->values->len;

		target.declared = operand.declared;
		if (add_operand(list, name, target, format, depth + 1))
			return true;
		cut_list(list, first);
	}
	if (xr_type_is_string(&operand.type, &layout))
		add_string_class(list, name, &operand, &layout);
	else if (dwarf_tag(&operand.type) == DW_TAG_array_type &&
		 (xr_type_has_chars(&operand.type) || format == XR_AS_STRING))
		add_char_array(list, name, &operand);
	else if (xr_type_is_record(&operand.type) && add_members(list, name, &operand, depth))
		return true;
	else
		add_number(list, name, &operand, format);
	return value_at(list, list->values->len - 1)->kind != XR_VALUE_OPAQUE;
}

/* As add_operand(), for a parameter, a result or a requested value. A struct can inherit several
 * members of one name, as a std::tuple does. Those are numbered, so that none hides another. */
static bool add_whole(struct xr_captured_list *list, const char *name, struct xr_operand operand,
		      enum xr_value_format format)
{
	guint first = list->values->len;
	bool is_added = add_operand(list, name, operand, format, 0);

	for (guint i = first; i < list->values->len; i++) {
		g_autofree char *shared = g_strdup(value_at(list, i)->name);
		guint count = 0, number = 0;

		for (guint k = i; k < list->values->len; k++)
			count += strcmp(value_at(list, k)->name, shared) == 0;
		for (guint k = i; count > 1 && k < list->values->len; k++) {
			struct xr_captured_value *value = value_at(list, k);

			if (strcmp(value->name, shared) != 0)
				continue;
			g_free(value->name);
			value->name = g_strdup_printf("%s#%u", shared, ++number);
		}
	}
	return is_added;
}

static void add_register(struct xr_captured_list *list, const char *name, uint8_t base,
			 enum xr_value_format format)
{
	struct xr_captured_value *value = add_value(list, name, g_strdup("register"));

	value->kind = XR_VALUE_SIGNED;
	value->size_bytes = WORD_BYTES;
	value->bits = WORD_BYTES * 8;
	apply_format(value, format);
	value->fetch = add_fetch(list, (struct xr_fetch){ .base = base },
				 format == XR_AS_STRING ? XR_FETCH_C_STRING : XR_FETCH_NUMBER);
}

static uint8_t integer_result_register(void)
{
	const struct xr_shape integer = { .is_known = true,
					  .size_bytes = WORD_BYTES,
					  .classes = { XR_BYTE_INTEGER } };

	return xr_abi_place_result(&(struct xr_abi_call){ 0 }, &integer).pieces[0].base;
}

/* N for "argN", or 0. */
static guint position_in(const char *name)
{
	guint64 position = 0;

	if (g_str_has_prefix(name, "arg"))
		g_ascii_string_to_unsigned(name + strlen("arg"), 10, 1, G_MAXUINT, &position, NULL);
	return (guint)position;
}

static bool add_without_types(struct xr_captured_list *list, const struct xr_value_request *request,
			      const char *name, GError **error)
{
	guint position = position_in(request->text);

	if (strcmp(request->text, RESULT_NAME) == 0)
		add_register(list, name, integer_result_register(), request->format);
	else if (position && position <= RAW_ARGUMENTS)
		add_register(list, name, (uint8_t)(position - 1), request->format);
	else
		return XR_FAIL(error,
			       "'%s' needs debug information, which the function lacks; build it "
			       "with -g, or use arg1 to arg6, as in arg2:str",
			       request->text);
	return true;
}

static char *parameter_name(const struct xr_prototype *prototype, guint index)
{
	const char *name = g_array_index(prototype->parameters, struct xr_parameter, index).name;

	return name ? g_strdup(name) : g_strdup_printf("arg%u", index + 1);
}

static const struct xr_parameter *find_parameter(const struct xr_prototype *prototype,
						 const char *name)
{
	const struct xr_parameter *parameters = (struct xr_parameter *)prototype->parameters->data;
	guint position = position_in(name);

	for (guint i = 0; i < prototype->parameters->len; i++)
		if (!g_strcmp0(parameters[i].name, name))
			return &parameters[i];
	return position && position <= prototype->parameters->len ? &parameters[position - 1]
								  : NULL;
}

static bool fail_for_name(const struct xr_prototype *prototype, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < prototype->parameters->len; i++) {
		g_autofree char *known = parameter_name(prototype, i);

		g_string_append_printf(names, "%s%s", i ? ", " : "", known);
	}
	return XR_FAIL(error, "there is no parameter '%s'; it has %s", name,
		       names->len ? names->str : "none");
}

static bool add_with_types(struct xr_captured_list *list, const struct xr_parameter *parameter,
			   const struct xr_value_request *request, const char *name, GError **error)
{
	g_autoptr(GString) walked = g_string_new(request->name);
	g_autofree char *steps =
		g_strconcat(request->steps, request->is_followed ? "[0]" : "", NULL);
	struct xr_operand operand = xr_operand_of(parameter);

	if (!xr_operand_walk(&operand, walked, steps, error))
		return false;

	g_autofree char *type = xr_type_name(&operand.declared);

	if (request->format == XR_AS_STRING && dwarf_tag(&operand.type) == DW_TAG_base_type &&
	    xr_type_bytes(&operand.type) != WORD_BYTES)
		return XR_FAIL(error, "%s has the type %s, which cannot point to a string",
			       request->text, type);
	if (add_whole(list, name, operand, request->format))
		return true;
	if (!xr_type_is_record(&operand.type))
		return XR_FAIL(error, "%s has the type %s, which cannot be captured", request->text,
			       type);

	g_autofree char *members = xr_operand_list_members(&operand);

	return XR_FAIL(
		error,
		"%s has the type %s, which is not captured whole; name some of its members: %s",
		request->text, type, members);
}

/* Leaves each name once. Of two formats of one value, the later is kept. */
static void drop_repeats(struct xr_captured_list *list)
{
	for (guint i = list->values->len; i-- > 0;)
		for (guint k = i + 1; k < list->values->len; k++)
			if (strcmp(value_at(list, i)->name, value_at(list, k)->name) == 0) {
				g_array_remove_index(list->values, i);
				break;
			}
}

static bool add_requested(struct xr_capture *capture, const struct xr_prototype *prototype,
			  const struct xr_value_request *request, GError **error)
{
	const struct xr_parameter *parameter =
		prototype ? find_parameter(prototype, request->name) : NULL;
	bool is_result = !parameter && strcmp(request->name, RESULT_NAME) == 0 &&
			 (!prototype || prototype->has_result);
	struct xr_captured_list *list = is_result ? &capture->result : &capture->arguments;
	guint first = list->values->len;
	bool exists = !prototype ? add_without_types(list, request, request->text, error)
		      : parameter || is_result
			      ? add_with_types(list, is_result ? &prototype->result : parameter,
					       request, request->text, error)
			      : fail_for_name(prototype, request->name, error);

	if (!exists && list->values->len == first)
		add_value(list, request->text, g_strdup(""));
	return exists;
}

static void add_all(struct xr_captured_list *list, const struct xr_prototype *prototype)
{
	for (guint i = 0; i < (prototype ? prototype->parameters->len : RAW_ARGUMENTS); i++) {
		g_autofree char *name =
			prototype ? parameter_name(prototype, i) : g_strdup_printf("arg%u", i + 1);

		if (prototype)
			add_whole(list, name,
				  xr_operand_of(&g_array_index(prototype->parameters,
							       struct xr_parameter, i)),
				  XR_AS_DECLARED);
		else
			add_register(list, name, (uint8_t)i, XR_AS_DECLARED);
	}
}

bool xr_capture_add(struct xr_capture *capture, const struct xr_prototype *prototype,
		    const struct xr_capture_request *request, GError **error)
{
	bool is_good = true;

	if (!request->values)
		add_all(&capture->arguments, prototype);
	for (guint i = 0; request->values && i < request->values->len; i++)
		is_good &=
			add_requested(capture, prototype,
				      &g_array_index(request->values, struct xr_value_request, i),
				      is_good ? error : NULL);
	drop_repeats(&capture->arguments);
	drop_repeats(&capture->result);

	bool fits = limit_list(&capture->arguments, XR_MAX_VALUES - RESULT_ROOM);

	fits &= limit_list(&capture->result, RESULT_ROOM);
	return is_good &&
	       (fits ||
		XR_FAIL(error, "that makes over %d values, or over %d of the result; name fewer",
			XR_MAX_VALUES - RESULT_ROOM, RESULT_ROOM));
}

static uLong hash_list(uLong hash, const struct xr_captured_list *list)
{
	for (guint i = 0; i < list->values->len; i++) {
		const struct xr_captured_value *value = value_at(list, i);
		g_autofree char *text =
			g_strdup_printf("%s:%s:%d:%d:%u:%u;", value->name, value->type,
					(int)value->kind, value->fetch, value->shift, value->bits);

		hash = crc32(hash, (const Bytef *)text, (uInt)strlen(text));
	}
	return hash;
}

void xr_capture_finish(struct xr_capture *capture, const struct xr_prototype *prototype,
		       uint32_t id, enum xr_pointer_policy policy)
{
	struct xr_plan *plan = &capture->plan;
	const GArray *arguments = capture->arguments.fetches, *result = capture->result.fetches;

	G_STATIC_ASSERT((int)XR_MAX_FETCHES >= (int)XR_MAX_VALUES);
	if (capture->result.values->len == 0 && !prototype)
		add_register(&capture->result, RESULT_NAME, integer_result_register(),
			     XR_AS_DECLARED);
	else if (capture->result.values->len == 0 && prototype->has_result)
		add_whole(&capture->result, RESULT_NAME, xr_operand_of(&prototype->result),
			  XR_AS_DECLARED);
	limit_list(&capture->result, RESULT_ROOM);
	plan->head = (struct xr_plan_head){ XR_PLAN_ACTIVE,
					    (uint8_t)policy,
					    (uint8_t)arguments->len,
					    (uint8_t)result->len,
					    id,
					    0 };
	for (guint i = 0; i < arguments->len + result->len; i++)
		plan->fetches[i] = i < arguments->len ? g_array_index(arguments, struct xr_fetch, i)
						      : g_array_index(result, struct xr_fetch,
								      i - arguments->len);
	plan->head.hash = (uint32_t)hash_list(
		hash_list(crc32(0, (const Bytef *)plan, sizeof(*plan)), &capture->arguments),
		&capture->result);
}
