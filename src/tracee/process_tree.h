/* process_tree.h: finds a process's children in /proc, and tells which of them can be traced. */
#ifndef XR_TRACEE_PROCESS_TREE_H
#define XR_TRACEE_PROCESS_TREE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_child {
	uint32_t pid;
	uint32_t parent;
	bool is_new;	/* under a second old, so the library may not have set itself up yet */
	bool is_hidden; /* from its parent's wait(), as the library's spawn helper is */
};

enum xr_traceability {
	XR_LACKS_SLEDS, /* as far as we may see */
	XR_LACKS_LIBRARY,
	XR_LACKS_SEGMENT, /* a forked child may get its segment only with its first event */
	XR_HAS_SEGMENT,
};

/* Returns a GHashTable from a process's id, as GUINT_TO_POINTER(), to a GArray of struct xr_child.
 * It has every running process that /proc shows, except the caller. */
GHashTable *xr_process_tree_read(void);

/* `dir_fd` is $XRAYD_DIR. Sleds may be in a library alone, so a child that runs the same executable
 * as a parent with sleds is taken to have them too. */
enum xr_traceability xr_child_traceability(const struct xr_child *child, bool parent_has_sleds,
					   int dir_fd);

/* Whether the process was forked less than a second ago, or that cannot be told. */
bool xr_process_is_new(uint32_t pid);

#endif
