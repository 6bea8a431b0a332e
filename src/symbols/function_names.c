#include "symbols/function_names.h"

#include "symbols/abbreviate.h"
#include "symbols/names.h"

#include <libiberty/demangle.h>
#include <string.h>

/* Takes ownership of `text`. In C, all of a function's names are its symbol. */
static char *share_symbol(const struct xr_function_names *names, char *text)
{
	if (!text || strcmp(text, names->symbol) != 0)
		return text;
	g_free(text);
	return names->symbol;
}

static void free_unless_symbol(const struct xr_function_names *names, char *text)
{
	if (text != names->symbol)
		g_free(text);
}

struct xr_function_names *xr_names_new(const char *symbol, const char *name)
{
	struct xr_function_names *names = g_new0(struct xr_function_names, 1);

	g_ref_count_init(&names->references);
	names->symbol = g_strdup(symbol);
	names->short_name =
		share_symbol(names, *symbol || !name ? xr_name_short(symbol) : g_strdup(name));
	names->name = share_symbol(names, g_strdup(name));
	names->module = names->module_path = names->file = "";
	return names;
}

struct xr_function_names *xr_names_ref(struct xr_function_names *names)
{
	g_ref_count_inc(&names->references);
	return names;
}

void xr_names_unref(void *pointer)
{
	struct xr_function_names *names = pointer;

	if (!names || !g_ref_count_dec(&names->references))
		return;
	free_unless_symbol(names, names->short_name);
	free_unless_symbol(names, names->name);
	free_unless_symbol(names, names->stem);
	g_free(names->symbol);
	g_clear_pointer(&names->aliases, g_ptr_array_unref);
	g_free(names);
}

struct xr_function_names *xr_names_from_binary(struct xr_binary *binary, uint64_t address)
{
	size_t count;
	const struct xr_symbol *symbols = xr_binary_symbols_at(binary, address, &count);

	if (!count)
		return NULL;

	struct xr_function_names *names = xr_names_new(symbols->name, NULL);

	xr_names_set_file(names, symbols->file);
	names->address = address;
	for (size_t i = 1; i < count; i++)
		xr_names_add_alias(names, symbols[i].name);
	return names;
}

void xr_names_set_file(struct xr_function_names *names, const char *file)
{
	names->file = g_intern_string(file);
}

void xr_names_set_place(struct xr_function_names *names, const char *module_path, uint64_t address)
{
	names->module_path = g_intern_string(module_path);

	const char *slash = strrchr(names->module_path, '/');

	names->module = slash ? slash + 1 : names->module_path;
	names->address = address;
}

void xr_names_add_alias(struct xr_function_names *names, const char *symbol)
{
	struct xr_function_names *alias = xr_names_new(symbol, NULL);
	GPtrArray *known = names->aliases;

	/* A constructor's two symbols are neighbours. GCC makes a ".localalias" for its own use. */
	if (strcmp(xr_names_full(alias), xr_names_full(names)) == 0 ||
	    (known && strcmp(alias->name, xr_names_full(known->pdata[known->len - 1])) == 0) ||
	    strstr(symbol, ".localalias")) {
		xr_names_unref(alias);
		return;
	}
	if (!known)
		names->aliases = g_ptr_array_new_with_free_func(xr_names_unref);
	g_ptr_array_add(names->aliases, alias);
}

const char *xr_names_full(struct xr_function_names *names)
{
	if (!names->name)
		names->name = share_symbol(names, xr_name_demangle(names->symbol));
	return names->name;
}

const char *xr_names_stem(struct xr_function_names *names)
{
	if (names->stem)
		return names->stem;
	names->stem = xr_name_without_templates(names->short_name);

	/* The demangler drops a C++ symbol's suffix. No name in C has a dot, so one starts it. */
	char *dot = *names->symbol && *names->stem ? strchr(names->stem + 1, '.') : NULL;

	if (dot && !strstr(names->stem, "::"))
		*dot = '\0';
	return names->stem = share_symbol(names, names->stem);
}

/* Unlike libiberty's test, this one also knows thunks and long symbols. */
bool xr_names_is_deleting(const struct xr_function_names *names)
{
	size_t length = strcspn(names->symbol, ".");

	return length > 4 && strncmp(names->symbol + length - 4, "D0Ev", 4) == 0 &&
	       strchr(names->short_name, '~');
}

const char *xr_names_variant(const struct xr_function_names *names)
{
	g_autofree char *symbol = g_strndup(names->symbol, strcspn(names->symbol, "."));

	if (xr_names_is_deleting(names))
		return "deleting";
	/* libiberty takes stack in proportion to the length, and these calls do not check it. */
	if (strlen(symbol) > DEMANGLE_RECURSION_LIMIT)
		return "";
	if (is_gnu_v3_mangled_dtor(symbol) == gnu_v3_complete_object_dtor ||
	    is_gnu_v3_mangled_ctor(symbol) == gnu_v3_complete_object_ctor)
		return "complete";
	if (is_gnu_v3_mangled_dtor(symbol) == gnu_v3_base_object_dtor ||
	    is_gnu_v3_mangled_ctor(symbol) == gnu_v3_base_object_ctor)
		return "base";
	return "";
}
