/* function_names.h: everything by which a user can name one function: its symbol, its demangled
 * name, where it is, and the other symbols at its address. The strings come from the user's
 * program, and may hold any byte but NUL. None of them is NULL. They are read-only, as equal
 * ones share their memory. */
#ifndef XR_SYMBOLS_FUNCTION_NAMES_H
#define XR_SYMBOLS_FUNCTION_NAMES_H

#include "symbols/binary.h"

#include <glib.h>

enum {
	XR_MAX_ALIASES = 256, /* of one function, in a trace */
};

struct xr_function_names {
	char *symbol;		 /* "" if there is none */
	char *short_name;	 /* the symbol without parameters; see xr_name_short() */
	const char *file;	 /* the source file of a static function; "" if unknown */
	const char *module_path; /* "" if unknown */
	const char *module; /* the base name in that path, or the whole path if that is ambiguous */
	uint64_t address;   /* at link time; 0 if unknown */

	/* Functions that the linker folded into this one, and aliases. NULL if there are none. */
	GPtrArray *aliases; /* struct xr_function_names, with only their symbols */

	/* Private. Demangling is slow, so these are made when first asked for. */
	char *name;
	char *stem;
	grefcount references;
};

/* Each returns one reference. `name` may be NULL, and is then made from the symbol. */
struct xr_function_names *xr_names_new(const char *symbol, const char *name);
struct xr_function_names *xr_names_ref(struct xr_function_names *names);
void xr_names_unref(void *names);

/* Names the function at `address`, with its file and aliases. NULL if it has no symbol. */
struct xr_function_names *xr_names_from_binary(struct xr_binary *binary, uint64_t address);

void xr_names_set_file(struct xr_function_names *names, const char *file);
void xr_names_set_place(struct xr_function_names *names, const char *module_path, uint64_t address);

/* Does nothing for a symbol that demangles to the function's own name. */
void xr_names_add_alias(struct xr_function_names *names, const char *symbol);

/* The demangled name, with parameters. */
const char *xr_names_full(struct xr_function_names *names);

/* The name as the source code has it: without parameters, template arguments, and suffixes such as
 * ".constprop.0". Overloads, instances of a template and a compiler's clones all share it. */
const char *xr_names_stem(struct xr_function_names *names);

/* Which of the copies of a constructor or destructor this is: "complete", "base", "deleting", or ""
 * for any other function. The copies have one name. */
const char *xr_names_variant(const struct xr_function_names *names);

/* Whether it is the destructor that `delete` calls, which calls the other and frees the object. */
bool xr_names_is_deleting(const struct xr_function_names *names);

#endif
