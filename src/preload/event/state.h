/* state.h: the library's global and thread-local variables. The assembly trampolines include it
 * too, for the offsets of the fields that they read.
 *
 *	xr_config	set at startup, before any sled is live; a forked child inherits it
 *	xr_process	on a page that every kind of fork wipes, so a child starts from zeroes
 *	xr_thread	one for each thread, which changes it only with signals blocked
 *	xr_handlers	where each kind of event goes: to the segment, or to a handler of the
 *program
 *
 * An event is written on the fast path only if the thread's copy of the generation number equals
 * the process's. A new thread has no copy, a fork wipes the process's number, and a change of
 * handler raises it. So one compare sends all three to the slow path in emit.c, which brings the
 * thread's state up to date and copies the number again. */
#ifndef XR_PRELOAD_EVENT_STATE_H
#define XR_PRELOAD_EVENT_STATE_H

#define XR_THREAD_FAST_GENERATION 0
#define XR_THREAD_GENERATION 8
#define XR_THREAD_BLOCK 16
#define XR_THREAD_DATA 24
#define XR_THREAD_LIMIT 32
#define XR_THREAD_FAST_EVENTS 36
#define XR_PROCESS_GENERATION 0
#define XR_CONFIG_RSEQ_OFFSET 0

#ifndef __ASSEMBLER__

#include "common/cpu.h"
#include "common/rendezvous.h"
#include "common/segment.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define XR_NO_GENERATION UINT64_MAX
#define XR_NO_BLOCK UINT32_MAX
#define XR_HIDDEN __attribute__((visibility("hidden")))
/* Any other TLS model calls the dynamic linker, which may allocate. */
#define XR_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The position of the object number in LLVM's packed function ids. */
enum {
	XR_OBJECT_SHIFT = 24
};

enum {
	XR_MORE_MAPPINGS = 5
};

struct xr_thread_state {
	/* Copies of xr_process.generation, or XR_NO_GENERATION to force the slow path. */
	uint64_t fast_generation; /* checked by the call trampolines */
	uint64_t generation;	  /* checked by xr_append() */
	struct xr_block *block;	  /* the open block, or NULL; its first field is the cursor */
	uint8_t *data;		  /* that block's bytes */
	uint32_t limit;		  /* no record starts at or past this offset */
	bool fast_events; /* while `generation` is current, event sleds may call xr_append() */

	uint32_t index;		   /* of `block`, or of the thread's last block */
	uint64_t first_generation; /* of the process that the other fields were set up in */
	uint64_t last_tsc;	   /* the time of the last record in its last closed block */
	_Atomic uint64_t events;   /* that the thread emitted before `block`, or dropped */
	struct xr_block_label label;
	uint32_t oldest;     /* its own oldest block, which it may overwrite next */
	uint32_t own_reuses; /* how often it may do so without comparing with other threads */
	_Atomic int32_t drops_left; /* events to drop before it looks for a block again */
	uint64_t cursor_after_jump; /* with the next, for jumps.c */
	uint32_t jumps_in_a_row;
	bool has_rseq;
	bool rseq_refused; /* the kernel did not accept our own area */
	bool paused;
};

enum xr_attachment {
	XR_DETACHED,
	XR_ATTACHING,
	XR_ATTACHED,
	XR_FAILED
};

struct xr_process_state {
	_Atomic uint64_t generation;
	_Atomic uint64_t first_generation; /* tells this process from its forked children */
	_Atomic uint32_t attachment;	   /* `segment` is valid once this is XR_ATTACHED */
	_Atomic uint32_t loader; /* a lock: the tid of the thread that is changing the modules */
	_Atomic bool truncated;	 /* someone has truncated the segment's file */
	int error;		 /* why the segment could not be created */
	uint64_t retry_ns;	 /* when to try creating it again; 0 is never */
	uint32_t pid;
	_Atomic bool holds_patch_lock; /* a new segment must start with its patch lock held */
	struct xr_segment segment;
	_Atomic bool first_block_is_short;		  /* see xr_pool_room() */
	uint8_t *_Atomic more_mappings[XR_MORE_MAPPINGS]; /* see growth.h */

	/* These change often, so they are kept off the cache line that every event reads. */
	_Alignas(128) _Atomic uint64_t dropped; /* events lost while there was no segment */
	_Atomic uint32_t threads;		/* that have ever emitted an event */
	_Atomic uint32_t closes_under_way;	/* calls of dlclose() */
	_Atomic uint32_t forks;
	_Atomic uint32_t blocks_used;
	_Atomic uint32_t blocks_open;
	_Atomic uint32_t
		threads_at_sweep;      /* `threads` at the last sweep for dead threads' blocks */
	_Atomic uint32_t live_threads; /* that this sweep found */
	_Atomic uint32_t
		why_no_growth; /* the xr_loss_cause that last kept a block from being added */
	_Atomic uint64_t swept_ns;
	_Atomic uint64_t
		full_until_ns;	     /* the file system was full: add no block before this time */
	_Atomic uint64_t stalled_at; /* 1 + the collector's progress when a wait for it timed out */

	/* A forked child writes these, and pays a page fault for each page that it writes to. */
	_Atomic unsigned loader_locks; /* how often `loader` has been taken */
	uint64_t loader_signal_mask;   /* that its holder had before */
	size_t last_object;	       /* that its holder has found by address */
	char segment_paths[2 * (PATH_MAX + XR_NAME_BYTES) + sizeof(XR_TEMPORARY_SUFFIX)];
} __attribute__((aligned(XR_MAX_PAGE_BYTES)));

struct xr_config {
	ptrdiff_t rseq_offset;				    /* from the thread pointer */
	int (*clock_gettime)(clockid_t, struct timespec *); /* the vDSO's, or NULL to use the TSC */
	bool started;
	bool linked;	      /* the library is linked in place of LLVM's runtime, not preloaded */
	_Atomic bool records; /* events are written to the segment */
	bool exact_cpu;
	bool owns_rseq; /* glibc registers no rseq area, and each thread may register ours */
	bool waits;	/* a thread waits for the collector when every block is full */
	bool has_collector;
	bool has_triggers;
	uint64_t collector; /* the id of the private collector, or 0 for an xrayd */
	long collector_pid; /* of the private collector */
	void *run_mapping;
	_Atomic uint64_t last_generation; /* inherited, so that a child's numbers are new ones */
	struct xr_identity identity;	  /* copied into each new segment */
	struct xr_sp_range main_stack;
	unsigned exit_key;	    /* 1 + a pthread key whose destructor sees a thread end, or 0 */
	void (*switch_waits)(void); /* the loader's: see xr_waits_follow_selection() */
	_Atomic bool waits_redirected; /* the imports of blocking calls are */
	uint32_t log_epoch;
	struct xr_log_request log;
	uint8_t *modules; /* the module table, of which each segment holds a copy */
	_Atomic uint32_t module_bytes;
	char dir[PATH_MAX];
};

/* The comments give the arguments of each kind of handler. Ids are packed as LLVM packs them. */
enum xr_handler_kind {
	XR_HANDLE_CALL,		/* (id, sled kind) */
	XR_HANDLE_ARGUMENT,	/* (id, sled kind, first argument); if none is set, as above */
	XR_HANDLE_CUSTOM_EVENT, /* (data, size) */
	XR_HANDLE_TYPED_EVENT,	/* (type, data, size) */
	XR_HANDLER_KINDS,
};

typedef void (*xr_handler)(void);

/* Two marker values for xr_handlers, which are never called. The first means "write the event to
 * the segment". The second means the same while calls are written there, and otherwise "none". */
void xr_handler_ring(void);
void xr_handler_like_calls(void);

extern XR_HIDDEN _Atomic xr_handler xr_handlers[XR_HANDLER_KINDS];
extern XR_HIDDEN struct xr_config xr_config;
extern XR_HIDDEN struct xr_process_state xr_process;
extern XR_HIDDEN struct xr_selection_copy xr_selection_copy;
extern XR_HIDDEN XR_THREAD_LOCAL struct xr_thread_state xr_thread;

_Static_assert(offsetof(struct xr_thread_state, fast_generation) == XR_THREAD_FAST_GENERATION, "");
_Static_assert(offsetof(struct xr_thread_state, generation) == XR_THREAD_GENERATION, "");
_Static_assert(offsetof(struct xr_thread_state, block) == XR_THREAD_BLOCK, "");
_Static_assert(offsetof(struct xr_thread_state, data) == XR_THREAD_DATA, "");
_Static_assert(offsetof(struct xr_thread_state, limit) == XR_THREAD_LIMIT, "");
_Static_assert(offsetof(struct xr_thread_state, fast_events) == XR_THREAD_FAST_EVENTS, "");
_Static_assert(offsetof(struct xr_process_state, generation) == XR_PROCESS_GENERATION, "");
_Static_assert(offsetof(struct xr_config, rseq_offset) == XR_CONFIG_RSEQ_OFFSET, "");
_Static_assert(offsetof(struct xr_block, cursor) == 0, "");

/* The time, in the segment's ticks: those of the TSC, or nanoseconds. */
uint64_t xr_now(void);

static inline bool xr_goes_to_ring(enum xr_handler_kind kind)
{
	return atomic_load(&xr_handlers[kind]) == xr_handler_ring;
}

/* The segment's header, or NULL if this process has none yet. */
static inline struct xr_header *xr_header(void)
{
	/* Acquire: the segment is set up. Pairs with the store in xr_session_attach(). */
	if (atomic_load_explicit(&xr_process.attachment, memory_order_acquire) != XR_ATTACHED)
		return NULL;
	return xr_process.segment.header;
}

#endif
#endif
