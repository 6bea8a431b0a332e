#include "symbols/values/parameters.h"

#include "symbols/values/location.h"
#include "symbols/values/shape.h"

#include <string.h>

/* How far a function follows the calling convention. */
enum convention {
	/* GCC gives a function a new name when it changes its parameters. Clang changes nothing
	 * unless it optimises. */
	FOLLOWED,
	/* For an external function, clang's callers may skip the arguments that it does not use. */
	USED_ARGUMENTS_FOLLOW,
	/* Clang may drop or replace a static function's parameters, and its result. */
	PERHAPS_FOLLOWED,
	NOT_FOLLOWED,
};

struct declared_parameter {
	Dwarf_Die declaration;
	Dwarf_Die compiled; /* the entry with its location, if is_compiled */
	bool is_compiled;
	bool is_record;
	bool is_float;
	uint64_t size_bytes;
	struct xr_place by_convention;
	struct xr_entry_location location;
};

void xr_prototype_finder_init(struct xr_prototype_finder *finder, struct xr_binary *binary)
{
	*finder = (struct xr_prototype_finder){ binary, g_hash_table_new(NULL, NULL),
						g_hash_table_new_full(NULL, NULL, NULL, g_free) };
}

void xr_prototype_finder_fini(struct xr_prototype_finder *finder)
{
	g_hash_table_unref(finder->units);
	g_hash_table_unref(finder->functions);
}

struct unit_walk {
	GHashTable *functions;
	bool has_types;
};

/* With -g1 and -gline-tables-only, every function looks like void f(void). */
static int add_function(Dwarf_Die *function, void *pointer)
{
	struct unit_walk *walk = pointer;
	Dwarf_Addr base, start, end;
	Dwarf_Die child;

	walk->has_types |=
		dwarf_hasattr_integrate(function, DW_AT_type) ||
		(dwarf_child(function, &child) == 0 && dwarf_hasattr_integrate(&child, DW_AT_type));
	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		if (!g_hash_table_contains(walk->functions, (void *)start))
			g_hash_table_insert(walk->functions, (void *)start,
					    g_memdup2(function, sizeof(*function)));
	return DWARF_CB_OK;
}

/* Changes *address to the one that the debug information uses. */
static Dwarf_Die *find_function(struct xr_prototype_finder *finder, uint64_t *address)
{
	Dwarf_Die *unit = xr_binary_unit(finder->binary, address);

	if (!unit)
		return NULL;
	if (!g_hash_table_contains(finder->units, unit->addr)) {
		struct unit_walk walk = { finder->functions, false };
		Dwarf_Die split;
		uint8_t type = 0;

		dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
		dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : unit, add_function,
			       &walk, 0);
		g_hash_table_insert(finder->units, unit->addr, GINT_TO_POINTER(walk.has_types));
	}
	return g_hash_table_lookup(finder->units, unit->addr)
		       ? g_hash_table_lookup(finder->functions, (void *)*address)
		       : NULL;
}

static void list_parameters(Dwarf_Die *scope, GArray *list, bool is_pack)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		const struct declared_parameter parameter = { child, child, .is_compiled = true };

		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			g_array_append_val(list, parameter);
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !is_pack)
			list_parameters(&child, list, true);
	}
}

/* Replaces the entry with the one that it is a copy of, through any number of copies. */
static bool go_to_origin(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	int depth = 0;

	while (depth < XR_MAX_TYPE_DEPTH &&
	       dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), die))
		depth++;
	return depth > 0;
}

/* A function that is also inlined or cloned has an abstract entry. The compiled one may lack some
 * of its parameters, or have them in another order. Sets *is_whole to false if it has others too.
 */
static GArray *declared_parameters(Dwarf_Die *function, bool *is_whole)
{
	g_autoptr(GArray) compiled = g_array_new(FALSE, FALSE, sizeof(struct declared_parameter));
	Dwarf_Die origin = *function;
	guint found = 0;

	*is_whole = true;
	list_parameters(function, compiled, false);
	if (!go_to_origin(&origin))
		return g_steal_pointer(&compiled);

	GArray *declared = g_array_new(FALSE, FALSE, sizeof(struct declared_parameter));

	list_parameters(&origin, declared, false);
	for (guint i = declared->len; i-- > 0;) {
		struct declared_parameter *parameter =
			&g_array_index(declared, struct declared_parameter, i);

		parameter->is_compiled = false;
		for (guint k = 0; k < compiled->len && !parameter->is_compiled; k++) {
			Dwarf_Die copy =
				g_array_index(compiled, struct declared_parameter, k).compiled;

			parameter->compiled = copy;
			parameter->is_compiled =
				go_to_origin(&copy) && copy.addr == parameter->declaration.addr;
		}
		found += parameter->is_compiled;
		/* Each copy of a constructor or destructor has only some of GCC's hidden
		 * parameters. */
		if (!parameter->is_compiled &&
		    xr_die_flag(&parameter->declaration, DW_AT_artificial) &&
		    g_strcmp0(dwarf_diename(&parameter->declaration), "this") != 0)
			g_array_remove_index(declared, i);
	}
	*is_whole = found == compiled->len;
	return declared;
}

static bool is_c(Dwarf_Die *unit)
{
	const int c17 = 0x2c; /* which elfutils has no name for yet */
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == c17;
}

static bool is_cxx(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* Clang describes the calls of a function only if it optimises, and only from DWARF 4 on. */
static bool may_be_optimised(Dwarf_Die *function, const GArray *parameters)
{
	Dwarf_Half version = 0;

	for (guint i = 0; i < parameters->len; i++) {
		const struct declared_parameter *parameter =
			&g_array_index(parameters, struct declared_parameter, i);

		if (!parameter->is_record &&
		    !(parameter->location.is_in_frame && parameter->location.never_moves))
			return true;
	}
	dwarf_cu_info(function->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
	return version < 4 || dwarf_hasattr(function, DW_AT_call_all_calls) ||
	       dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
}

static const char *producer_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	const char *producer = dwarf_formstring(dwarf_attr_integrate(
		dwarf_diecu(function, &unit, NULL, NULL), DW_AT_producer, &attribute));

	return producer ? producer : "";
}

static bool is_from_gcc(Dwarf_Die *function)
{
	return g_str_has_prefix(producer_of(function), "GNU ");
}

/* Without them, GCC extends a parameter's only location to the whole function. */
static bool lacks_location_views(Dwarf_Die *function)
{
	const char *producer = producer_of(function);

	return strstr(producer, " -gno-variable-location-views") ||
	       strstr(producer, " -gstrict-dwarf") || strstr(producer, " -fno-var-tracking");
}

static enum convention find_convention(Dwarf_Die *function, const struct xr_symbol *symbol,
				       const GArray *parameters)
{
	Dwarf_Die unit;

	if (!dwarf_diecu(function, &unit, NULL, NULL) || !symbol ||
	    !(is_c(&unit) || is_cxx(&unit)) ||
	    xr_die_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return NOT_FOLLOWED;

	const char *suffix = strchr(symbol->name, '.');

	if (is_from_gcc(function))
		return !suffix || g_regex_match_simple("^\\.lto_priv\\.[0-9]+$", suffix, 0, 0)
			       ? FOLLOWED
			       : NOT_FOLLOWED;
	if (!strstr(producer_of(function), "clang"))
		return NOT_FOLLOWED;
	if (!suffix && !may_be_optimised(function, parameters))
		return FOLLOWED;
	/* Link-time optimisation makes an external function static, which only its symbol shows. */
	return !suffix && !*symbol->file && xr_die_flag(function, DW_AT_external)
		       ? USED_ARGUMENTS_FOLLOW
		       : PERHAPS_FOLLOWED;
}

static uint32_t registers_of(const struct xr_place *place)
{
	uint32_t registers = 0;

	for (unsigned i = 0; i < place->count; i++)
		if (place->pieces[i].base != XR_BASE_STACK)
			registers |= 1U << place->pieces[i].base;
	return registers;
}

static bool is_on_stack(const struct xr_place *place)
{
	return place->count && place->pieces[0].base == XR_BASE_STACK;
}

/* GCC does not say that a function has another convention, such as ms_abi. */
static bool contradicts_convention(const struct declared_parameter *parameter)
{
	const struct xr_place *expected = &parameter->by_convention,
			      *found = &parameter->location.place;

	if (!expected->count)
		return false;
	if (parameter->is_record && parameter->location.is_indirect && !expected->is_indirect &&
	    !is_on_stack(expected))
		return true;
	if (is_on_stack(found) && found->pieces[0].offset == 0)
		return !is_on_stack(expected) ||
		       expected->pieces[0].stack_offset != found->pieces[0].stack_offset;
	return registers_of(found) & ~registers_of(expected);
}

/* The part of the conventional place that the function is seen to use. */
static struct xr_place used_part(const struct declared_parameter *parameter)
{
	const struct xr_entry_location *location = &parameter->location;
	const struct xr_place *whole = &parameter->by_convention;
	struct xr_place used = { .is_indirect = whole->is_indirect };

	if (location->is_in_frame && (location->never_moves || is_on_stack(whole)))
		return *whole;
	for (unsigned i = 0; i < whole->count; i++)
		if (whole->pieces[i].base != XR_BASE_STACK &&
		    location->registers >> whole->pieces[i].base & 1)
			used.pieces[used.count++] = whole->pieces[i];
	return used;
}

/* Whether its location shows that the optimiser has kept the parameter as it was. */
static bool is_kept(const struct declared_parameter *parameter)
{
	const struct xr_place *expected = &parameter->by_convention;

	if (is_on_stack(expected))
		return !parameter->is_record && parameter->location.is_in_frame;
	return expected->count && parameter->location.registers == registers_of(expected);
}

/* Whether `to = from` could take no instruction. */
static bool could_be_assigned(const struct declared_parameter *to,
			      const struct declared_parameter *from)
{
	return from->is_record || to->is_record ||
	       (from->is_float == to->is_float && from->size_bytes >= to->size_bytes);
}

/* If a function begins with `a = b`, the location of a is the register of b. That shows as two
 * parameters in one register. LLVM may also leave b without a location, and so hide it. */
static struct xr_place unshared_place(const GArray *parameters, guint index, bool is_llvm)
{
	const struct declared_parameter *all = (struct declared_parameter *)parameters->data;
	const struct xr_place *place = &all[index].location.place;

	for (guint i = 0; i < parameters->len; i++) {
		bool is_hidden =
			is_llvm && !all[i].location.registers && !all[i].location.is_in_frame;

		if (i != index && (all[i].location.registers & registers_of(place) ||
				   (is_hidden && could_be_assigned(&all[index], &all[i]))))
			return (struct xr_place){ 0 };
	}
	return *place;
}

static bool has_cfa_frame_base(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;

	return dwarf_attr(function, DW_AT_frame_base, &attribute) &&
	       dwarf_getlocation(&attribute, &steps, &count) == 0 && count == 1 &&
	       steps->atom == DW_OP_call_frame_cfa;
}

/* If two parameters have one slot in the frame, the function has assigned one to the other. Its
 * callers need not pass that one. */
static void forget_shared_slots(GArray *parameters)
{
	struct declared_parameter *all = (struct declared_parameter *)parameters->data;

	for (guint i = 0; i < parameters->len; i++) {
		bool is_shared = false;

		for (guint k = i + 1; k < parameters->len && all[i].location.is_in_frame; k++) {
			if (all[k].location.is_in_frame &&
			    all[k].location.frame_offset == all[i].location.frame_offset) {
				all[k].location = (struct xr_entry_location){ 0 };
				is_shared = true;
			}
		}
		if (is_shared)
			all[i].location = (struct xr_entry_location){ 0 };
	}
}

/* Fills in both sources for each parameter. Returns the result's place by the convention. */
static struct xr_place locate(Dwarf_Die *function, const struct xr_entry_range *entry,
			      GArray *parameters)
{
	struct xr_abi_call call = { 0 };
	struct xr_shape shape;
	Dwarf_Die origin = *function, unit;

	go_to_origin(&origin);
	xr_shape_of(function, &shape);

	struct xr_place result = xr_abi_place_result(&call, &shape);
	bool promotes = is_c(dwarf_diecu(&origin, &unit, NULL, NULL)) &&
			!xr_die_flag(function, DW_AT_prototyped);

	for (guint i = 0; i < parameters->len; i++) {
		struct declared_parameter *parameter =
			&g_array_index(parameters, struct declared_parameter, i);

		xr_shape_of(&parameter->declaration, &shape);
		parameter->is_record = shape.is_record;
		parameter->is_float = !shape.is_record && !(shape.classes[0] & XR_BYTE_INTEGER);
		parameter->size_bytes = shape.size_bytes;
		parameter->by_convention = xr_abi_place_argument(&call, &shape);
		xr_entry_location_read(parameter->is_compiled ? &parameter->compiled : NULL, entry,
				       &parameter->location);
		/* A function without a prototype gets its floats as doubles. */
		if (promotes && !shape.is_record && shape.classes[0] == XR_BYTE_FLOAT)
			parameter->by_convention.count = parameter->location.place.count = 0;
	}
	return result;
}

/* NULL if it has none of its own. Clang gives one name to all the parameters of a pack. */
static const char *own_name(GArray *parameters, guint index)
{
	const char *name = dwarf_diename(
		&g_array_index(parameters, struct declared_parameter, index).declaration);

	for (guint i = 0; name && i < parameters->len; i++)
		if (i != index &&
		    !g_strcmp0(name, dwarf_diename(&g_array_index(parameters,
								  struct declared_parameter, i)
							    .declaration)))
			return NULL;
	return name;
}

bool xr_prototype_find(struct xr_prototype_finder *finder, uint64_t address, uint64_t sled_end,
		       struct xr_prototype *prototype)
{
	uint64_t start = address;
	Dwarf_Die *function = find_function(finder, &start);
	size_t symbols;
	bool is_whole, is_foreign = false, all_are_kept = true;

	if (!function)
		return false;

	const struct xr_entry_range entry = { start, start + (sled_end - address),
					      has_cfa_frame_base(function),
					      lacks_location_views(function) };
	g_autoptr(GArray) declared = declared_parameters(function, &is_whole);
	struct xr_place result = locate(function, &entry, declared);
	enum convention convention = find_convention(
		function, xr_binary_symbols_at(finder->binary, address, &symbols), declared);

	forget_shared_slots(declared);
	for (guint i = 0; i < declared->len; i++) {
		const struct declared_parameter *parameter =
			&g_array_index(declared, struct declared_parameter, i);

		is_foreign |= convention == FOLLOWED && contradicts_convention(parameter);
		all_are_kept &= is_kept(parameter);
	}
	if (!is_whole || is_foreign)
		convention = NOT_FOLLOWED;
	*prototype = (struct xr_prototype){ .parameters = g_array_new(
						    FALSE, FALSE, sizeof(struct xr_parameter)) };
	prototype->has_result = xr_type_of(function, &prototype->result.type);
	if (convention == FOLLOWED || convention == USED_ARGUMENTS_FOLLOW)
		prototype->result.place = result;
	for (guint i = 0; i < declared->len; i++) {
		struct declared_parameter *from =
			&g_array_index(declared, struct declared_parameter, i);
		struct xr_parameter parameter = { .name = own_name(declared, i) };

		if (convention == FOLLOWED || (convention == PERHAPS_FOLLOWED && all_are_kept))
			parameter.place = from->by_convention;
		else if (convention == USED_ARGUMENTS_FOLLOW)
			parameter.place = used_part(from);
		if (!parameter.place.count &&
		    (!from->by_convention.count || convention >= PERHAPS_FOLLOWED))
			parameter.place = unshared_place(declared, i, !is_from_gcc(function));
		/* With ms_abi, the prologue copies registers to slots in the caller's frame. */
		if (is_foreign && is_on_stack(&parameter.place))
			parameter.place.count = 0;
		if (xr_type_of(&from->declaration, &parameter.type))
			g_array_append_val(prototype->parameters, parameter);
	}
	return true;
}
