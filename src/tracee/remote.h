/* remote.h: reads and writes a running process's code, through /proc/PID/mem. The process needs no
 * thread and no signal for it, and may be asleep. Only a patcher (patcher.h) reads or writes. */
#ifndef XR_TRACEE_REMOTE_H
#define XR_TRACEE_REMOTE_H

#include "patcher/patch.h"
#include "tracee/module_table.h"

struct xr_remote {
	struct xr_code code;
	const struct xr_view *view;
	int fd;		  /* the caller's */
	unsigned writes;  /* that have succeeded */
	GArray *mappings; /* a cache of /proc/PID/maps, or NULL */
};

void xr_remote_init(struct xr_remote *remote, const struct xr_view *view, int memory_fd);
void xr_remote_fini(struct xr_remote *remote);

/* Finds where a module is in the process. Returns -ESTALE, which is no fault, if it has been
 * unloaded. The answer holds for as long as the caller holds the patch lock. */
int xr_remote_locate(struct xr_remote *remote, const struct xr_module_file *file,
		     struct xr_target *target, GError **error);

/* Makes sure that the kernel lets us write to a located module's code, and changes nothing. Under
 * proc_mem.force_override=ptrace, the caller becomes the process's tracer until it exits. Returns
 * -EROFS if no privilege would help. */
int xr_remote_gain_write_access(struct xr_remote *remote, const struct xr_target *target,
				GError **error);

/* Overwrites the process's struct xr_selection_copy, and sets *old_waits to what was in it. */
int xr_remote_copy_selection(struct xr_remote *remote, const struct xr_patch_selection *selection,
			     struct xr_wait_set *old_waits, GError **error);

/* Sets those two fields of a module, in the process's own module table and in the segment. */
int xr_remote_set_applied(const struct xr_remote *remote, const struct xr_module_file *file,
			  uint32_t applied, uint32_t patched);

#endif
