/* monitor.h: follows a process's events without draining them, for triggers, the budget and `top`.
 * It sees what has not yet been overwritten; in flight mode nothing else reads the events at all.
 */
#ifndef XR_TRACEE_MONITOR_H
#define XR_TRACEE_MONITOR_H

#include "tracee/blocks.h"
#include "tracee/module_table.h"
#include "util/sparse.h"

struct xr_tally {
	uint64_t events; /* entries and exits, since the last xr_watch_restart() */
	uint64_t calls;
	uint64_t limit_ticks; /* 0 if calls are not timed */
	bool is_known;
};

struct xr_slow_call {
	uint32_t id;
	uint32_t tid;
	uint64_t start_tsc;
	uint64_t end_tsc;
};

struct xr_watch {
	struct xr_catalog *catalog;

	/* The caller may set these. `limit_of` is asked once for each function, and `on_slow` hears
	 * of each call that takes longer than the answer. */
	uint64_t (*limit_of)(void *user, uint32_t id);
	void (*on_slow)(void *user, const struct xr_slow_call *call);
	void *user;

	/* Since the last xr_watch_restart(). */
	GArray *active;	       /* uint32_t ids with events */
	uint64_t thread_ticks; /* that those events span, summed over threads */
	uint64_t first_tsc;
	uint64_t last_tsc;
	bool missed_some;

	uint64_t ticket; /* up to which the last pass looked */
	struct xr_sparse tallies;
	GHashTable *threads;
	uint64_t *positions;
	GArray *unread;
	struct xr_span span;
};

void xr_watch_init(struct xr_watch *watch, struct xr_catalog *catalog);
void xr_watch_fini(struct xr_watch *watch);

/* Passes over everything so far, unseen, and forgets the open calls. */
void xr_watch_skip(struct xr_watch *watch);

/* Takes in what is new: everywhere, or in one block whose thread's earlier ones it has had. */
void xr_watch_pass(struct xr_watch *watch);
void xr_watch_block(struct xr_watch *watch, const struct xr_unread *unread);

void xr_watch_restart(struct xr_watch *watch);

/* For an id in `active`. */
static inline struct xr_tally *xr_watch_tally(const struct xr_watch *watch, uint32_t id)
{
	return (struct xr_tally *)watch->tallies.items + id;
}

/* Sorts `active`, most events first. */
void xr_watch_rank(struct xr_watch *watch);

#endif
