/* triggers.h: implements the `trigger` option, which asks for a snapshot of the buffer whenever a
 * call of a named function takes longer than a limit. */
#ifndef XR_COLLECTOR_WORKER_TRIGGERS_H
#define XR_COLLECTOR_WORKER_TRIGGERS_H

#include "collector/worker/pending_notes.h"
#include "tracee/monitor.h"

enum {
	XR_TRIGGER_COOLDOWN_MS = 1000
};

struct xr_triggers {
	struct xr_module_table *modules;
	struct xr_pending_notes *pending;
	GArray *rules;
	const struct xr_clocks *clocks;
	uint64_t cooldown_ticks;
	uint64_t quiet_until_tsc;
	bool fired; /* the caller clears it when it has written the snapshot */
};

/* Reads the process's options, and registers its callbacks with the monitor. */
void xr_triggers_init(struct xr_triggers *triggers, struct xr_monitor *monitor,
		      struct xr_pending_notes *pending, const struct xr_clocks *clocks);
void xr_triggers_fini(struct xr_triggers *triggers);

/* Fires because the program has asked for a snapshot. The cooldown does not apply. */
void xr_triggers_request(struct xr_triggers *triggers, uint32_t tid, uint64_t tsc);

/* Appends a line to `report` for each trigger whose pattern matches no function. */
void xr_triggers_check(const struct xr_triggers *triggers, GString *report);

#endif
