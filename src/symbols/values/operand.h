/* operand.h: follows an expression such as `job->path` or `argv[1]->ptr` through the types, and
 * works out the fetch (common/value_plan.h) that reads its value in the program. */
#ifndef XR_SYMBOLS_VALUES_OPERAND_H
#define XR_SYMBOLS_VALUES_OPERAND_H

#include "symbols/values/parameters.h"

/* A parameter, or something that is reached from one. */
struct xr_operand {
	Dwarf_Die declared;	 /* its type, with any typedef */
	Dwarf_Die type;		 /* peeled */
	struct xr_place place;	 /* unless it is behind a pointer */
	struct xr_fetch pointer; /* otherwise, the fetch that gives that pointer */
	bool is_behind_pointer;
	uint64_t offset_bits; /* from either */
	uint32_t bits;	      /* 0 unless it is a bit field */
};

struct xr_operand xr_operand_of(const struct xr_parameter *parameter);

/* The member of a record. */
struct xr_operand xr_operand_member(const struct xr_operand *record,
				    const struct xr_type_member *member);

/* Goes to what a pointer or a reference refers to. False if that is void. */
bool xr_operand_follow(struct xr_operand *operand);

/* Applies steps such as "->a.b[2]", whose syntax is valid. `name` is that of the operand, and gets
 * them appended. On failure, the message lists the members that exist. */
bool xr_operand_walk(struct xr_operand *operand, GString *name, const char *steps, GError **error);

/* The fetch of a number that has `size_bytes`, at `offset_bytes` in the operand. Its lowest bit
 * will be at *shift in what is fetched. False if it is unavailable. */
bool xr_operand_fetch(const struct xr_operand *operand, uint64_t offset_bytes, uint64_t size_bytes,
		      struct xr_fetch *fetch, unsigned *shift);

/* The fetch of the operand's own address, for a string. False if it is not in memory. */
bool xr_operand_address(const struct xr_operand *operand, struct xr_fetch *fetch);

/* The names of a record's members, as "a, b, c", for g_free(). */
char *xr_operand_list_members(const struct xr_operand *record);

#endif
