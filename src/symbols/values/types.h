/* types.h: answers questions about the types in DWARF. The debug information is not trusted, so
 * every walk is bounded. */
#ifndef XR_SYMBOLS_VALUES_TYPES_H
#define XR_SYMBOLS_VALUES_TYPES_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	XR_MAX_TYPE_DEPTH = 16,
};

struct xr_type_member {
	const char *name; /* NULL for a base class, and for an anonymous struct or union */
	Dwarf_Die type;
	uint64_t offset_bits;
	uint32_t bits; /* 0 unless it is a bit field */
};

/* Where one of libstdc++'s string classes keeps its text. */
struct xr_string_layout {
	uint32_t pointer_at;
	uint32_t length_at;
	bool owns_text; /* std::string, and not std::string_view */
};

/* An attribute of the entry or of its declaration, or `otherwise` if neither has it. */
uint64_t xr_die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool xr_die_flag(Dwarf_Die *die, unsigned attribute);

/* The type of a variable, or the one that a type refers to. False for void. `type` may be `die`. */
bool xr_type_of(Dwarf_Die *die, Dwarf_Die *type);

/* Strips typedefs and qualifiers. False for void. */
bool xr_type_peel(Dwarf_Die *type);

/* The type as the source spells it, without namespaces, for g_free(). */
char *xr_type_name(Dwarf_Die *type);

/* The functions below take peeled types. */

/* 0 if it is unknown. */
uint64_t xr_type_bytes(Dwarf_Die *type);

/* Whether it is a struct, a class or a union. */
bool xr_type_is_record(Dwarf_Die *type);
bool xr_type_is_reference(Dwarf_Die *type);

/* Whether it is an array, and not an array of arrays. */
bool xr_type_is_flat_array(Dwarf_Die *type);

/* Whether it is a pointer to plain char, or a flat array of it. */
bool xr_type_has_chars(Dwarf_Die *type);

/* The name is all that this needs, because clang leaves out the members of std::string. */
bool xr_type_is_string(Dwarf_Die *type, struct xr_string_layout *layout);

/* Whether it is a std::unique_ptr or a std::shared_ptr of libstdc++. */
bool xr_type_is_smart_pointer(Dwarf_Die *type);

/* Replaces a record's declaration with its definition, from any compilation unit. False if there is
 * none, or if there are several that differ. */
bool xr_type_complete(Dwarf_Die *type);

/* A complete record's struct xr_type_member, without static members and virtual base classes. */
GArray *xr_type_members(Dwarf_Die *type);

/* For a name that xr_type_members() does not lead to: if the record has such a member all the same,
 * or may have, returns why it is left out, as the end of a sentence. Otherwise NULL. */
const char *xr_type_why_member_is_hidden(Dwarf_Die *type, const char *name);

#endif
