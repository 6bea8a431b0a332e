/* symbol_table.h: reads the function symbols of an ELF file. It is a part of binary.h. */
#ifndef XR_SYMBOLS_SYMBOL_TABLE_H
#define XR_SYMBOLS_SYMBOL_TABLE_H

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdint.h>

struct xr_symbol {
	uint64_t address;
	uint64_t size_bytes;
	const char *name;
	const char *file; /* the source file of a static function; "" if unknown */
	int rank;	  /* among aliases, the lowest names the function */
};

struct xr_symbol_table {
	GArray *symbols;    /* struct xr_symbol, by address; the best of several aliases is first */
	GPtrArray *imports; /* the names of the functions that other modules define */
	GStringChunk *text; /* copies: libdwfl maps the file, which may be overwritten in place */
	GArray *variables;  /* struct xr_symbol, by address */
};

/* `module` gives the symbols, which may be a debug file's, and `elf` the code. With no module, the
 * table is empty. */
void xr_symbol_table_read(struct xr_symbol_table *table, Dwfl_Module *module, Elf *elf);
void xr_symbol_table_fini(struct xr_symbol_table *table);

#endif
