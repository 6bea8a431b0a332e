/* module_table.h: the executable and libraries of a traced process, as a worker or xrayctl sees
 * them. It reads the segment's module table, and opens each module's ELF file for its function
 * names. */
#ifndef XR_TRACEE_MODULE_TABLE_H
#define XR_TRACEE_MODULE_TABLE_H

#include "symbols/function_names.h"
#include "tracee/view.h"

struct xr_module_function {
	uint32_t index; /* within its module */
	uint64_t address;
	struct xr_function_names *names; /* the symbol is "" if it has none */
};

struct xr_module_file {
	struct xr_module_entry *shared;
	GBytes *first_seen; /* a copy of that entry, with its path */
	uint32_t offset;    /* in the module table */
	uint32_t flags;	    /* these are copies of what never changes */
	uint32_t first_id;
	uint32_t ids;
	uint64_t text_start;
	uint64_t text_end;
	uint64_t inode;
	char *path;
	char *build_id;
	struct xr_binary *binary; /* NULL if the file is gone, and so is the process's copy */
	bool is_file_gone;     /* deleted or changed; `binary` then has only the exported symbols */
	uint32_t failed_words; /* `words_number` of a selection that cannot be applied to it */
	GArray *functions;     /* see xr_module_file_functions() */
};

struct xr_module_table {
	const struct xr_view *view;
	GPtrArray *entries;
	uint32_t read_bytes;
	uint32_t id_limit; /* above every id */
	bool reads_at_once;
	GPtrArray *names; /* see xr_module_table_names() */
};

/* With `reads_at_once` it reads each file's symbols as soon as it opens the file. A worker needs
 * that, because the file may be overwritten later. */
void xr_module_table_init(struct xr_module_table *modules, const struct xr_view *view,
			  bool reads_at_once);

/* The table of a program that has no segment yet: those of these files that have sleds. Only its
 * entries' functions may be used. */
void xr_module_table_init_from_files(struct xr_module_table *modules, const GPtrArray *paths);

void xr_module_table_fini(struct xr_module_table *modules);

/* Adds the new modules, and opens their files at once, since they may be deleted soon. */
void xr_module_table_refresh(struct xr_module_table *modules);

/* For when the view has been opened on the segment of a related process. Keeps the modules with
 * which both tables begin, and refreshes. Returns whether it kept them all. */
bool xr_module_table_rebind(struct xr_module_table *modules);

static inline struct xr_module_file *xr_module_table_at(const struct xr_module_table *modules,
							guint index)
{
	return g_ptr_array_index(modules->entries, index);
}

/* Orders uint32_t ids, for sorting and searching. */
int xr_compare_ids(const void *a, const void *b);

/* NULL if no module has that id. The blocking library calls have an entry of their own, with no
 * file, which is not in the table. */
struct xr_module_file *xr_module_table_find(struct xr_module_table *modules, uint32_t id);

/* The link-time address, or 0; and the symbol, or NULL. */
uint64_t xr_module_file_address(const struct xr_module_file *entry, uint32_t id);
const char *xr_module_file_symbol(const struct xr_module_file *entry, uint32_t id);

/* Every function, as struct xr_module_function. The first call demangles them all. */
const GArray *xr_module_file_functions(struct xr_module_file *entry);

/* The struct xr_function_names of every function of every module so far. */
const GPtrArray *xr_module_table_names(const struct xr_module_table *modules);

/* Turns a count of live ids into a count of functions. They differ in a hooked module. */
uint32_t xr_module_file_count(struct xr_module_file *entry, uint32_t live_ids);

#endif
