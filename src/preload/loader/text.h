/* text.h: reads and writes this process's own code, and maps each module's island (patcher/sled.h).
 * Not for the event path. */
#ifndef XR_PRELOAD_LOADER_TEXT_H
#define XR_PRELOAD_LOADER_TEXT_H

#include "patcher/patch.h"

struct xr_text {
	struct xr_code code;
	const struct xr_target *target;
	long fd; /* opened by the first write */
};

/* Reads and writes this process's own data. */
extern struct xr_code xr_own_data;

void xr_text_init(struct xr_text *text, const struct xr_target *target);
void xr_text_fini(struct xr_text *text);

/* Whether the dynamic linker still has an object there. Nothing else tells us that one opened with
 * RTLD_DEEPBIND has gone. Safe in a signal handler. Before glibc 2.35 it is always true. */
bool xr_text_is_loaded(uint64_t address);

/* Maps and fills a read-only island within reach of the target's text, and sets target->island.
 * Returns its size, or 0 if there is no room for one. */
size_t xr_island_map(struct xr_target *target);

#endif
