/* binary.h: reads an ELF executable or shared library: its instrumentation map, function symbols,
 * source lines and build id. The file is not trusted. Use one binary from one thread at a time.
 * Returned pointers stay valid until xr_binary_close(). */
#ifndef XR_SYMBOLS_BINARY_H
#define XR_SYMBOLS_BINARY_H

#include "patcher/map.h"
#include "symbols/symbol_table.h"

#include <stdint.h>

struct xr_binary;

/* Takes ownership of `fd`, also on failure. Symbols are not read until they are first asked for.
 * Returns 0, or -ENOEXEC if the file is not 64-bit little-endian ELF. */
int xr_binary_open(int fd, struct xr_binary **binary);
void xr_binary_close(struct xr_binary *binary);

/* Whether the file was written to since it was opened. What is read from it then may be wrong. */
bool xr_binary_was_overwritten(const struct xr_binary *binary);

/* The build id in hex, or "" if the file has none. */
const char *xr_binary_build_id(struct xr_binary *binary);

/* Finds a section's address and size. Returns false if the file has no section of that name. */
bool xr_binary_section(struct xr_binary *binary, const char *name, uint64_t *address,
		       uint64_t *size_bytes);

/* The instrumentation map, with link-time addresses and its relocations applied. Its size is 0 if
 * the file has no sleds. */
const struct xr_map *xr_binary_map(struct xr_binary *binary);

/* Gives a copy of `map` to a binary that has none, because it has no section headers. */
void xr_binary_set_map(struct xr_binary *binary, const struct xr_map *map);

/* The program headers. */
const Elf64_Phdr *xr_binary_segments(struct xr_binary *binary, size_t *count);

/* The link-time address of a function id, or 0 if the map lacks that id. Ids count from 1. */
uint64_t xr_binary_function_address(struct xr_binary *binary, uint32_t id);

/* The symbol of the function at `address`, from .symtab, a separate debug file or .dynsym.
 * NULL if there is none. */
const char *xr_binary_symbol(struct xr_binary *binary, uint64_t address);

/* All the symbols of that function, the best first. There are several if it has aliases, or if the
 * linker folded equal functions into one. NULL, with a count of 0, if there is none. */
const struct xr_symbol *xr_binary_symbols_at(struct xr_binary *binary, uint64_t address,
					     size_t *count);

/* The symbol of the global variable that holds `address`, or NULL. */
const struct xr_symbol *xr_binary_variable(struct xr_binary *binary, uint64_t address);

/* xr_member_path() for the variable at `address`. */
char *xr_binary_member(struct xr_binary *binary, uint64_t address, uint64_t offset);

/* See struct xr_symbol_table. */
const GArray *xr_binary_symbols(struct xr_binary *binary);
const GPtrArray *xr_binary_imports(struct xr_binary *binary);

/* Calls `visit` for each function in the debug information, until it returns false. The symbol is
 * NULL unless the function was inlined somewhere. Returns whether it went through them all, which
 * is false too if there is no debug information. */
bool xr_binary_visit_inlined(struct xr_binary *binary,
			     bool (*visit)(const char *symbol, void *data), void *data);

/* The compilation unit that has the code at *address, or NULL. It changes *address to the one that
 * the debug information uses. */
Dwarf_Die *xr_binary_unit(struct xr_binary *binary, uint64_t *address);

/* Where the code at `address` comes from, by the DWARF of the file or of its separate debug file.
 */
struct xr_source {
	const char *file;
	int line;
	int column;
};
bool xr_binary_source(struct xr_binary *binary, uint64_t address, struct xr_source *source);

#endif
