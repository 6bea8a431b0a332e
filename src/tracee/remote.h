/* remote.h: switches a module's functions in a running process, through /proc/PID/mem. The process
 * needs no thread and no signal for it, and may be asleep. Bitmaps are as in patcher/patch.h. */
#ifndef XR_TRACEE_REMOTE_H
#define XR_TRACEE_REMOTE_H

#include "patcher/patch.h"
#include "tracee/module_table.h"

struct xr_remote {
	struct xr_code code;
	const struct xr_view *view;
	int fd;		/* negative until it is needed */
	bool is_tracer; /* so the one that /proc shows is no debugger */
	GArray *mappings;

	/* The module in hand. */
	const struct xr_module_file *entry;
	uint32_t loads;
	struct xr_target target;
};

/* Takes over `memory_fd`, which is negative if there is none yet. */
void xr_remote_init(struct xr_remote *remote, const struct xr_view *view, int memory_fd);
void xr_remote_fini(struct xr_remote *remote);

/* Before each round of changes: gets access, and looks at what is mapped. */
int xr_remote_begin(struct xr_remote *remote, GError **error);

/* Takes a module in hand. This and the calls below return -ESTALE once it has been unloaded, which
 * is no fault, and never write to what has taken its place. */
int xr_remote_choose(struct xr_remote *remote, const struct xr_module_file *entry, GError **error);

int xr_remote_survey(struct xr_remote *remote, uint8_t *live);

/* As xr_patch_prepare() and xr_patch_switch(), for hooked modules too. */
int xr_remote_prepare(struct xr_remote *remote, const uint8_t *functions);
int xr_remote_switch(struct xr_remote *remote, const uint8_t *functions, bool on);

#endif
