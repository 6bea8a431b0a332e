/* module_table.h: a traced process's modules, with their ELF files, from which functions get names.
 */
#ifndef XR_TRACEE_MODULE_TABLE_H
#define XR_TRACEE_MODULE_TABLE_H

#include "symbols/binary.h"
#include "tracee/view.h"

struct xr_candidate {
	uint32_t index; /* within its module */
	uint64_t address;
	char *name; /* as globs see it; "" if it has no symbol */
};

struct xr_entry {
	struct xr_module_entry *shared;
	uint32_t offset; /* in the module table */
	uint32_t flags;	 /* these are copies of what never changes */
	uint32_t first_id;
	uint32_t ids;
	uint64_t text_start;
	uint64_t text_end;
	uint64_t inode;
	char *path;
	char *build_id;
	struct xr_binary *binary; /* NULL if the file has gone or changed */
	GArray *functions;	  /* see xr_entry_functions() */
	uint8_t *muted;		  /* by the budget: a bitmap, or NULL */
};

struct xr_catalog {
	const struct xr_view *view;
	GPtrArray *entries;
	uint32_t read_bytes;
	uint32_t id_limit; /* above every id */
	bool reads_at_once;
};

/* Whoever writes a trace `reads_at_once` each file's symbols, since it may be overwritten later. */
void xr_catalog_init(struct xr_catalog *catalog, const struct xr_view *view, bool reads_at_once);
void xr_catalog_fini(struct xr_catalog *catalog);

/* Takes in new modules, and opens their files at once, since they may be deleted soon. */
void xr_catalog_refresh(struct xr_catalog *catalog);

static inline struct xr_entry *xr_catalog_at(const struct xr_catalog *catalog, guint index)
{
	return g_ptr_array_index(catalog->entries, index);
}

/* Orders uint32_t ids, for sorting and searching. */
int xr_compare_ids(const void *a, const void *b);

/* NULL if no module has that id. */
struct xr_entry *xr_catalog_find(struct xr_catalog *catalog, uint32_t id);

/* The link-time address, or 0; and the symbol, or NULL. */
uint64_t xr_entry_address(const struct xr_entry *entry, uint32_t id);
const char *xr_entry_symbol(const struct xr_entry *entry, uint32_t id);

/* Every function, as struct xr_candidate. The first call demangles them all. */
const GArray *xr_entry_functions(struct xr_entry *entry);

#endif
