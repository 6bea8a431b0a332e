/* state.h: the library's three kinds of state. The trampolines include it too.
 *
 *	xr_config	set at startup, before any sled is live; a forked child inherits it
 *	xr_process	on a page that every kind of fork wipes, so a child starts from zeroes
 *	xr_thread	its own thread's, and changed only with signals blocked
 *
 * A thread may write to its block only while it holds the process's current `pass`. A new thread,
 * a forked child and a change of handler all fail that one compare and take the careful path. */
#ifndef XR_PRELOAD_EVENT_STATE_H
#define XR_PRELOAD_EVENT_STATE_H

#define XR_THREAD_FAST_PASS 0
#define XR_THREAD_PASS 8
#define XR_THREAD_BLOCK 16
#define XR_THREAD_DATA 24
#define XR_THREAD_LIMIT 32
#define XR_THREAD_FAST_EVENTS 36
#define XR_PROCESS_PASS 0
#define XR_CONFIG_RSEQ_OFFSET 0

#ifndef __ASSEMBLER__

#include "common/segment.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define XR_NO_PASS UINT64_MAX
#define XR_NO_BLOCK UINT32_MAX
#define XR_HIDDEN __attribute__((visibility("hidden")))
/* Any other model calls the dynamic linker, which may allocate. */
#define XR_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum {
	XR_OBJECT_SHIFT = 24
}; /* in LLVM's packed function ids */

struct xr_thread_state {
	uint64_t fast_pass;	/* for the trampolines */
	uint64_t pass;		/* for xr_append() */
	struct xr_block *block; /* its first field is the cursor */
	uint8_t *data;
	uint32_t limit;	  /* no record starts at or past this offset */
	bool fast_events; /* while `pass` holds, event sleds may call xr_append() */

	uint32_t index;		 /* of `block`, or of the last one that it had */
	uint64_t generation;	 /* of the process that the rest belongs to */
	uint64_t last_tsc;	 /* when it closed its last block */
	_Atomic uint64_t events; /* before `block` */
	struct xr_block_label label;
	uint32_t oldest; /* the block that it may overwrite next, `credit` more times */
	uint32_t credit;
	_Atomic int32_t drops; /* events to drop before it looks for a block again */
	bool has_rseq;
	bool paused;
};

enum xr_attachment {
	XR_DETACHED,
	XR_ATTACHING,
	XR_ATTACHED,
	XR_FAILED
};

struct xr_process_state {
	_Atomic uint64_t pass;
	_Atomic uint64_t generation;
	_Atomic uint32_t attachment; /* `segment` is valid once this is XR_ATTACHED */
	_Atomic uint32_t loader;     /* the thread that is changing the modules */
	_Atomic bool truncated;
	int error;	   /* why it failed */
	uint64_t retry_ns; /* when to try again; 0 is never */
	uint32_t pid;
	bool ran_fork_handlers;
	struct xr_segment segment;

	/* Apart from `pass`, which every event reads. */
	_Alignas(128) _Atomic uint64_t dropped; /* while there was no segment */
	_Atomic uint32_t threads;
	_Atomic uint32_t blocks_used;
	_Atomic uint32_t blocks_open;
	_Atomic uint32_t swept_at_thread;
	_Atomic uint32_t survivors; /* of the last sweep for dead threads */
	_Atomic uint64_t swept_ns;
	_Atomic uint64_t full_until_ns; /* the file system had no room for another block */
	_Atomic uint64_t stalled;	/* 1 + the collector's progress when we gave up waiting */
} __attribute__((aligned(XR_PAGE_BYTES)));

struct xr_config {
	ptrdiff_t rseq_offset;				    /* from the thread pointer */
	int (*clock_gettime)(clockid_t, struct timespec *); /* the vDSO's, unless the TSC serves */
	bool started;
	bool linked;	      /* in place of LLVM's runtime, and not preloaded */
	_Atomic bool records; /* the ring takes events */
	bool has_xsave;
	bool exact_cpu;
	bool waits;
	bool has_collector;
	bool has_triggers;
	uint64_t collector; /* 0 for an xrayd */
	long collector_pid; /* of a private one */
	void *run_mapping;
	_Atomic uint64_t passes;
	struct xr_identity identity; /* for each new segment */
	struct xr_live_set selection;
	uint32_t log_epoch;
	struct xr_log_request log;
	uint8_t *modules; /* the table, of which a segment holds a copy */
	_Atomic uint32_t module_bytes;
	char dir[PATH_MAX];
};

extern XR_HIDDEN struct xr_config xr_config;
extern XR_HIDDEN struct xr_process_state xr_process;
extern XR_HIDDEN XR_THREAD_LOCAL struct xr_thread_state xr_thread;

_Static_assert(offsetof(struct xr_thread_state, fast_pass) == XR_THREAD_FAST_PASS, "");
_Static_assert(offsetof(struct xr_thread_state, pass) == XR_THREAD_PASS, "");
_Static_assert(offsetof(struct xr_thread_state, block) == XR_THREAD_BLOCK, "");
_Static_assert(offsetof(struct xr_thread_state, data) == XR_THREAD_DATA, "");
_Static_assert(offsetof(struct xr_thread_state, limit) == XR_THREAD_LIMIT, "");
_Static_assert(offsetof(struct xr_thread_state, fast_events) == XR_THREAD_FAST_EVENTS, "");
_Static_assert(offsetof(struct xr_process_state, pass) == XR_PROCESS_PASS, "");
_Static_assert(offsetof(struct xr_config, rseq_offset) == XR_CONFIG_RSEQ_OFFSET, "");
_Static_assert(offsetof(struct xr_block, cursor) == 0, "");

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
