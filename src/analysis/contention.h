/* contention.h: matches each wait for a lock with the threads that held the lock meanwhile, in a
 * trace that was recorded with waits=on.
 *
 * An unlock is recorded whenever the lock has waiters. So the unlocks during a wait cut it into
 * holds, each of which ends with its holder's unlock. Taking a free lock is not recorded, so only
 * the first hold has a known start. The time after the last unlock is the waiter's own: it has been
 * woken, and has yet to run. A condition variable's signal counts as an unlock. */
#ifndef XR_ANALYSIS_CONTENTION_H
#define XR_ANALYSIS_CONTENTION_H

#include "trace/calls.h"
#include "util/paged_array.h"
#include "util/trie.h"

/* A wait. */
struct xr_lock_call {
	const struct xr_thread *thread;
	uint64_t address;
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t holder_tid; /* when it began; 0 if unknown */
	enum xr_wait_type type;
	bool is_open; /* it had not returned at its thread's last event */
};

/* An unlock, a signal, or the start of a condition wait. They are sorted by the first three. */
struct xr_release {
	uint64_t address;
	uint64_t process_index;
	uint64_t time_ns;
	const struct xr_thread *thread;
	const struct xr_node *stack; /* its callers, keyed by struct xr_function; may be NULL */
};

/* A part of a wait. */
struct xr_hold {
	struct xr_release release; /* that ended it; zeroes if the wait saw none */
	uint32_t tid;		   /* 0 if unknown */
	uint64_t start_ns;
	uint64_t end_ns;
	bool is_exact; /* the thread is known to have held the lock from the start */
	/* Readers hold a lock side by side, so a reader may have held it since the wait began.
	 * Otherwise this equals start_ns. */
	uint64_t earliest_ns;
};

struct xr_contention {
	struct xr_page_file *page_file;
	struct xr_trie *stacks; /* of xr_contention_stack() */

	/* Private. */
	GArray *tail_calls; /* by thread */
	struct xr_sorted_records *unsorted;
	struct xr_paged_array *releases; /* filled by xr_contention_sort() */
};

void xr_contention_init(struct xr_contention *contention);
void xr_contention_fini(struct xr_contention *contention);

/* At a call's exit: fills in `wait` and returns true, if the call is a wait for a known lock. */
bool xr_lock_wait_of(const struct xr_thread *thread, const struct xr_call *call,
		     struct xr_lock_call *wait);

/* At a call's exit: keeps the call if it is a release. A condition wait releases its mutex. */
void xr_contention_add_release(struct xr_contention *contention, const struct xr_thread *thread,
			       const struct xr_call *call, const struct xr_node *stack);

/* Returns the node in `stacks` of an open call, or the root for NULL. Nodes are made only on
 * demand, because few stacks lead to a lock. It uses the `user` of the call and of its callers. */
struct xr_node *xr_contention_stack(struct xr_contention *contention, struct xr_call *call);

/* A visitor's `exit` must call this for every call. For a lock function it returns the node of the
 * callers, which include a function that reached it by a tail call. */
const struct xr_node *xr_contention_exit(struct xr_contention *contention,
					 const struct xr_thread *thread,
					 const struct xr_call *call);

/* Makes a pass over every call of the selected processes, whatever else is selected. It leaves the
 * trace's counts as they were. */
bool xr_contention_visit_all(struct xr_trace *trace, const struct xr_call_visitor *visitor,
			     void *data, GError **error);

/* Adds and sorts all releases, with such a pass. */
bool xr_contention_read(struct xr_contention *contention, struct xr_trace *trace, GError **error);

/* For a caller that adds the releases itself. Call it once, after the last. */
bool xr_contention_sort(struct xr_contention *contention, GError **error);

/* Finds the last release during the wait. Returns false if there was none. */
bool xr_contention_last_release(const struct xr_contention *contention,
				const struct xr_lock_call *wait, struct xr_release *release);

typedef void xr_hold_sink(void *data, const struct xr_hold *hold);

/* Passes the wait's holds to `take`, in order. There is at least one. Only the last signal counts
 * for a condition wait. Returns the time that the wait went on after its last hold. */
uint64_t xr_contention_holds(const struct xr_contention *contention,
			     const struct xr_lock_call *wait, xr_hold_sink *take, void *data);

#endif
