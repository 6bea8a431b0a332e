/* monitor.h: counts and times a live process's calls without consuming its events, for triggers,
 * the budget and `xrayctl top`. It sees only the events that have not yet been overwritten. */
#ifndef XR_TRACEE_MONITOR_H
#define XR_TRACEE_MONITOR_H

#include "tracee/block_order.h"
#include "tracee/call_stacks.h"
#include "tracee/module_table.h"
#include "util/sparse.h"

struct xr_function_counts {
	uint64_t events; /* entries and exits, since the last xr_monitor_restart() */
	uint64_t calls;
	uint64_t limit_ticks; /* 0 if calls are not timed */
	bool is_known;
};

struct xr_overlong_call {
	uint32_t id;
	uint32_t tid;
	uint64_t start_tsc;
	uint64_t end_tsc;
};

struct xr_monitor {
	struct xr_module_table *modules;

	/* The caller may set these. `limit_of` is called once for each function, and `on_slow` for
	 * each call that takes longer than the limit that it returned. */
	uint64_t (*limit_of)(void *user, uint32_t id);
	void (*on_slow)(void *user, const struct xr_overlong_call *call);
	void *user;

	/* Since the last xr_monitor_restart(). */
	GArray *active;	       /* uint32_t ids with events */
	uint64_t thread_ticks; /* that those events span, summed over threads */
	uint64_t first_tsc;
	uint64_t last_tsc;
	bool missed_some;

	uint64_t sequence; /* the newest block sequence number that the last poll saw */
	struct xr_sparse counts;
	GHashTable *threads;
	uint64_t *positions;
	struct xr_block_order blocks;
	struct xr_call_stacks stacks;
};

void xr_monitor_init(struct xr_monitor *monitor, struct xr_module_table *modules);
void xr_monitor_fini(struct xr_monitor *monitor);

/* Skips all events so far, and forgets the open calls. */
void xr_monitor_skip(struct xr_monitor *monitor);

/* Counts the new events of every block. */
void xr_monitor_poll(struct xr_monitor *monitor);

/* Sets the counts back to zero. */
void xr_monitor_restart(struct xr_monitor *monitor);

/* For an id in `active`. */
static inline struct xr_function_counts *xr_monitor_counts(const struct xr_monitor *monitor,
							   uint32_t id)
{
	return (struct xr_function_counts *)monitor->counts.items + id;
}

/* Sorts `active`, most events first. */
void xr_monitor_rank(struct xr_monitor *monitor);

#endif
