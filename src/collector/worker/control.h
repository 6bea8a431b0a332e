/* control.h: what a worker does for a running process besides draining its events. It answers the
 * library and xrayctl, ends `on --for`, holds the budget and watches for triggers. Each switch of
 * sleds gets a note in the trace. */
#ifndef XR_COLLECTOR_WORKER_CONTROL_H
#define XR_COLLECTOR_WORKER_CONTROL_H

#include "collector/worker/budget.h"
#include "collector/worker/drain.h"
#include "collector/worker/triggers.h"
#include "tracee/patch_state.h"

struct xr_control {
	struct xr_drain *drain;
	struct xr_patch_state patch_state;
	struct xr_monitor monitor;
	struct xr_triggers triggers;
	struct xr_budget budget;
	uint32_t words_number; /* of the selection that the budget and the monitor were reset for */
	/* Numbers of selections. */
	uint32_t warned_number;	 /* the user has been told of a failure with it */
	uint32_t failed_number;	 /* there is no use in trying to apply it, or to mute, again */
	uint32_t endless_number; /* its time is up, and it cannot be switched off */
	uint64_t retry_ns;	 /* start no patcher unasked before this */
	uint32_t warnings_seen;
	bool said_missed;
};

/* Takes over `memory_fd`, which is negative if there is none yet. */
void xr_control_init(struct xr_control *control, struct xr_drain *drain, int memory_fd);
void xr_control_fini(struct xr_control *control);

/* Follows xr_drain_next_process(). With `has_same_modules`, it keeps what it has matched against
 * their names and read from their debug information. */
void xr_control_next_process(struct xr_control *control, bool has_same_modules);

/* Does whatever is due. Of a process that has ended, it only reads what is left. */
void xr_control_step(struct xr_control *control, bool is_alive);

/* Switches tracing off at once, if it is on. */
void xr_control_switch_off(struct xr_control *control);

/* Lowers the two to when it next needs to run. */
void xr_control_next(const struct xr_control *control, uint64_t *sequence, unsigned *timeout_ms);

#endif
