/* binary.h: an ELF file's sleds, function names and build id, through libelf.
 * The file is not trusted. One thread at a time; what is returned lives until xr_binary_close(). */
#ifndef XR_SYMBOLS_BINARY_H
#define XR_SYMBOLS_BINARY_H

#include "patcher/map.h"

#include <stdint.h>

struct xr_binary;

/* Takes over `fd`, also on failure. Quick: symbols are read when first asked for.
 * Returns 0, or -ENOEXEC for a file that is no 64-bit little-endian ELF file. */
int xr_binary_open(int fd, struct xr_binary **binary);
void xr_binary_close(struct xr_binary *binary);

/* In hex; "" if the file has none. */
const char *xr_binary_build_id(struct xr_binary *binary);

/* False if the file has no section of that name. */
bool xr_binary_section(struct xr_binary *binary, const char *name, uint64_t *address,
		       uint64_t *size_bytes);

/* At link-time addresses, relocations applied. Its size is 0 if the file has no sleds. */
const struct xr_map *xr_binary_map(struct xr_binary *binary);

/* Ids count from 1. One that the map lacks has the address 0. */
uint64_t xr_binary_function_address(struct xr_binary *binary, uint32_t id);

/* The symbol of the function at `address`, from .symtab, a separate debug file or .dynsym.
 * NULL if there is none. */
const char *xr_binary_symbol(struct xr_binary *binary, uint64_t address);

/* Where the code at `address` comes from, by the DWARF of the file or of its separate debug file.
 */
struct xr_source {
	const char *file;
	int line;
	int column;
};
bool xr_binary_source(struct xr_binary *binary, uint64_t address, struct xr_source *source);

#endif
