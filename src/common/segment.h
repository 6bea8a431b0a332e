/* segment.h: the layout of a segment, the shared memory file of one traced process.
 *
 *	header | module table | muted ids | one bit a block: drained | block descriptors | blocks
 *
 * The program's threads, one worker, xrayctl and their patcher (docs/patching.md) all map it. Any
 * of them may die at any moment, so all state is here and every change takes effect with one store.
 * None trusts what another wrote: each keeps its own copy of the layout, and checks every index
 * that it reads. Only the header, the used parts of the two tables and the first `blocks_used`
 * blocks have pages, and block 0 perhaps only as far as its cursor. Touching more on a full file
 * system raises SIGBUS. Any change to this layout needs a new XR_SEGMENT_VERSION.
 *
 * A writing thread does not count the events that it overwrites. A block's cursor counts all events
 * ever written to it, and `released` those that the worker has accounted for. When `base`, the
 * count at which the present use began, is past `released`, the difference was overwritten. */
#ifndef XR_COMMON_SEGMENT_H
#define XR_COMMON_SEGMENT_H

#include "common/options.h"
#include "common/ring.h"
#include "common/value_plan.h"
#include "common/waits.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define XR_SEGMENT_MAGIC UINT64_C(0x6765736479617278) /* "xraydseg" */

enum {
	XR_SEGMENT_VERSION = 3,
	XR_PAGE_BYTES = 4096,	     /* the unit of the layout; xr_page_bytes() can be a multiple */
	XR_HEADER_BYTES = 145 * 128, /* a short module table shares the header's last page */
	XR_COMMIT_BLOCKS = 128,
	XR_CHOICE_IDS = 16384,
	XR_MAX_MUTED = 16384,
	XR_MESSAGE_BYTES = 512,
	XR_THREAD_NAME_BYTES = 16,
	XR_BUILD_ID_BYTES = 32,
	/* A sled has room for 24 bits. Functions that call hooks are numbered by address, above. */
	XR_FIRST_HOOKED_ID = 1 << 24,
};

/* A block's state is its sequence number << 2 | its phase. Each use gets a higher number. */
enum xr_block_phase {
	XR_BLOCK_CLAIMED = 0, /* the other fields are changing; a new block starts so */
	XR_BLOCK_OPEN = 1,    /* its thread appends; bytes before the cursor never change */
	XR_BLOCK_CLOSED = 2,  /* any thread may claim it */
};

/* The fields that a thread fills in when it opens a block. */
struct xr_block_label {
	uint64_t base;
	uint64_t start_tsc;
	uint64_t thread_events; /* that the thread had emitted before, dropped ones included */
	uint32_t thread;	/* counts the process's threads from 1 */
	uint32_t tid;
	uint32_t cpu;
	uint32_t number; /* counts the thread's blocks */
	char name[XR_THREAD_NAME_BYTES];
	struct xr_sp_range own_stack;	 /* that the thread started on */
	struct xr_sp_range signal_stack; /* from sigaltstack() */
};

struct xr_block {
	_Atomic uint64_t cursor;
	_Atomic uint64_t state;
	_Atomic uint64_t released;
	struct xr_block_label label;
	/* Hints among the writers, for choosing what to overwrite. */
	_Atomic uint32_t previous;
	_Atomic uint32_t next;
	_Atomic uint32_t orphaned;
} __attribute__((aligned(128)));
_Static_assert(sizeof(struct xr_block) == 128, "two cache lines, which no two threads share");

enum xr_module_flag {
	XR_MODULE_EXECUTABLE = 1,
	XR_MODULE_HOOKED = 2, /* built with -finstrument-functions: an id for each byte of text */
};

/* Values of a module's `applied` that are not the number of a selection. */
#define XR_APPLIED_NONE UINT32_C(0)  /* the library could not learn what is wanted */
#define XR_APPLIED_PARTLY UINT32_MAX /* a patcher is switching its sleds, or died doing so */

/* One executable or library in the module table. The table only grows. A file that is loaded again
 * gets its old entry, and so its old function ids. */
struct xr_module_entry {
	uint32_t entry_bytes; /* with the path, a multiple of 8 */
	uint32_t flags;
	uint32_t first_id;
	uint32_t ids;
	uint64_t device;
	uint64_t inode;
	uint64_t modified_ns;
	uint64_t text_start; /* at link time */
	uint64_t text_end;
	uint64_t map_address; /* of the instrumentation map, at link time */
	uint64_t map_bytes;
	uint64_t bias;	 /* these two change only while it is unloaded */
	uint64_t island; /* see patcher/sled.h; or, if it is hooked, its bitmap of muted ids */
	/* The holder of the patch lock changes these three. */
	_Atomic uint32_t loads;	  /* counts loads and unloads: odd while it is loaded */
	_Atomic uint32_t applied; /* the number of the selection that its sleds follow */
	_Atomic uint32_t patched; /* how many of its functions are live */
	uint32_t build_id_bytes;
	uint8_t build_id[XR_BUILD_ID_BYTES];
	char path[];
};
_Static_assert(sizeof(struct xr_module_entry) == 136, "shared layout");

enum xr_policy {
	XR_POLICY_OFF,
	XR_POLICY_ALL,
	XR_POLICY_ASK, /* only some functions: the library has no names, so it asks the worker */
};

/* A selection: which functions should be live. It never changes once it is published. */
struct xr_patch_selection {
	uint32_t number;       /* counts the selections from 1, which is the one at startup */
	uint32_t words_number; /* of the selection that set `words`; muting keeps it */
	_Atomic uint32_t policy;
	uint32_t muted;	   /* the budget has switched off the first this many of the muted ids */
	uint64_t until_ns; /* CLOCK_MONOTONIC; 0 is for ever */
	struct xr_wait_set waits;     /* the blocking library calls to record */
	char words[XR_OPTIONS_BYTES]; /* options, of which only, skip, budget and waits count */
};

/* The program's copy of the selection, in its private memory and not in the segment. A patcher
 * writes it, and each module's `applied` and `patched`, so that every kind of fork gives the child
 * these together with its sleds. A new segment starts from them. The kernel writes one page at a
 * time, and `selection` is within the first. */
struct xr_selection_copy {
	/* XR_SEGMENT_MAGIC while the program uses the segment's patch lock. A patcher checks it
	 * before each write. */
	_Alignas(XR_PAGE_BYTES) uint64_t magic;
	uint64_t modules;    /* the address of the program's own module table */
	uint64_t generation; /* the address of xr_process.generation: see
				preload/event/wait_switch.h */
	struct xr_patch_selection selection;
	uint32_t muted[XR_MAX_MUTED];
	struct xr_plan plans[XR_MAX_PLANS];
};

/* The library asks the worker which functions of a new module it should patch. */
struct xr_choice {
	_Atomic uint32_t asked;
	_Atomic uint32_t answered; /* a futex */
	uint32_t module_offset;
	uint32_t first_index;
	/* The worker should now report globs that match nothing, and put an xr_wait_set in
	 * `wanted`. */
	uint32_t ends_startup;
	/* If this is not 0, the worker should put that one of the module's plans in `wanted`,
	 * counting from 1. */
	uint32_t plan_number;
	uint32_t plans; /* in the answer: how many the module has */
	uint8_t wanted[XR_CHOICE_IDS / 8];
	char message[XR_MESSAGE_BYTES];
};
_Static_assert(sizeof(struct xr_plan) <= XR_CHOICE_IDS / 8, "fits in `wanted`");

enum xr_request_flag {
	XR_REQUEST_ON = 1,
	XR_REQUEST_STACKS = 2,
};

/* xrayctl asks the worker for a new selection, while it holds XR_LOCK_CONTROL. */
struct xr_mailbox {
	_Atomic uint32_t asked;
	_Atomic uint32_t answered; /* a futex */
	uint32_t flags;
	int32_t error;
	uint64_t for_ns;
	char text[XR_OPTIONS_BYTES]; /* the selection's words */
	char answer[XR_MESSAGE_BYTES];
};

/* A log that the program opens itself. It is one file, named as LLVM's runtime would name it. */
struct xr_log_request {
	uint32_t mode;
	uint32_t max_depth; /* 0 for any */
	uint64_t min_duration_ns;
	uint32_t is_transient; /* the program only reads it back: delete it when the program ends */
	char prefix[768];
};

struct xr_totals {
	uint64_t events;
	uint64_t lost;
	uint64_t filtered;
};

/* What a worker has safely written to the trace. If it dies, the next worker cuts the file to
 * `length` and releases the listed blocks again. */
struct xr_commit {
	uint32_t part;
	uint32_t is_open;   /* `path` names the part */
	uint64_t log_epoch; /* of the log that the parts belong to, or 0 */
	uint64_t start;	    /* of the part in its file: 0, unless other processes share that */
	uint64_t length;
	struct xr_totals totals; /* of all parts */
	uint64_t held;		 /* entries that only the worker's memory has: lost if it dies */
	uint64_t dropped;	 /* how much of the header's `dropped` the totals include */
	uint64_t releases;
	uint64_t release[XR_COMMIT_BLOCKS]; /* events << 16 | block */
};

/* Where the present trace begins, if `xrayctl record -p` has split the process's events into
 * several. Readers see the parts and the totals counted from here. */
struct xr_trace_start {
	uint64_t recording; /* the run of the recording that makes this trace, or 0 */
	uint64_t time_ns;   /* CLOCK_REALTIME */
	uint64_t tsc;
	uint64_t part;
	struct xr_totals totals;
};

enum xr_segment_flag {
	XR_SEGMENT_MONOTONIC = 1, /* ticks are CLOCK_MONOTONIC nanoseconds */
	XR_SEGMENT_NO_RSEQ = 2,	  /* neither glibc nor the library registers an rseq area */
	XR_SEGMENT_FORKED = 4,	  /* its sleds are as its parent had them */
	XR_SEGMENT_LINKED = 8,	  /* the program opens logs of its own */
	XR_SEGMENT_ATTACHED = 16, /* xrayctl loaded the library into it, or into an ancestor */
};

/* Written before the file gets its name, and never again. */
struct xr_identity {
	uint64_t magic;
	uint32_t version;
	uint32_t flags;
	uint64_t buffer_bytes;
	uint64_t growth_bytes; /* the file is longer by this much, for many threads to use */
	/* If not 0, the process is one of very many that were forked from one program, and they all
	 * have this number. It gets a worker of its own only if it lives long or wakes one. */
	uint64_t family;
	uint64_t key;
	uint64_t run;
	uint64_t start_ns; /* CLOCK_REALTIME */
	uint64_t start_tsc;
	uint64_t selection_copy; /* the address of the program's struct xr_selection_copy */
	uint32_t pid;
	uint32_t ppid;
	char program[64];
	char command[384];
	char cwd[1024];
	char options[XR_OPTIONS_BYTES];
};

struct xr_header {
	struct xr_identity identity;

	/* Written by the program. */
	_Alignas(128) _Atomic uint64_t sequence; /* the last block sequence number allocated */
	_Atomic uint64_t dropped;		 /* events of threads that had no block */
	_Atomic uint32_t blocks_used;
	_Atomic uint32_t module_bytes;
	_Atomic uint32_t exiting;
	_Atomic uint32_t loss_causes; /* enum xr_loss_cause; the worker adds its own */
	_Atomic uint32_t lacks_rseq;  /* a thread writes its events without restartable sequences */
	_Atomic uint32_t snapshot_tid; /* of a thread that wants a snapshot; the worker clears it */
	char warning[XR_MESSAGE_BYTES]; /* for the trace */
	_Atomic uint32_t warnings;
	_Atomic uint32_t log_epoch; /* counts opens and closes: odd while `log` is open */
	struct xr_log_request log;

	/* Written by everyone. */
	_Alignas(128) _Atomic uint32_t wakeup; /* the futex that the worker sleeps on */
	_Atomic uint32_t flushes_asked;
	/* The thread that allocates this block wakes the worker, then resets this to UINT64_MAX. */
	_Atomic uint64_t wake_at_sequence;
	_Atomic uint32_t waiters; /* on `progress` */

	/* Written by the holder of the patch lock. */
	_Atomic uint64_t patch_lock;   /* see patcher/lock.h */
	_Atomic uint64_t switched_tsc; /* when a patcher last finished changing a module's sleds */
	uint64_t earlier_switch_tsc;   /* `switched_tsc` before that patcher began */
	_Atomic uint32_t needs_core_sync;  /* sleds may have been prepared since the last sync */
	_Atomic uint32_t selection_number; /* selection[selection_number % 2] is the wanted one */
	struct xr_patch_selection selection[2];

	/* Written by the worker. */
	_Alignas(128) _Atomic uint32_t progress; /* a futex: blocks were released */
	_Atomic uint32_t flushes_done;		 /* a futex */
	_Atomic uint32_t warnings_read;		 /* a futex */
	_Atomic uint32_t worker_pid;
	_Atomic uint32_t mode;
	_Atomic uint32_t failing;   /* `failure` says why it cannot write */
	_Atomic uint64_t noted_tsc; /* the `switched_tsc` of the last switch that is in the trace */
	_Atomic uint64_t commits;   /* commit[commits % 2] is the valid one */
	char failure[XR_MESSAGE_BYTES];
	char path[1024];
	struct xr_commit commit[2];
	struct xr_trace_start trace_start;

	struct xr_choice choice;
	struct xr_mailbox mailbox;
};
_Static_assert(sizeof(struct xr_header) <= XR_HEADER_BYTES, "shared layout");

/* One party's view of a mapped segment. */
struct xr_segment {
	struct xr_header *header;
	uint8_t *modules;
	uint32_t *muted;
	struct xr_block *blocks;
	uint8_t *data;
	size_t size_bytes;    /* of the file */
	uint32_t module_room; /* bytes */
	uint32_t muted_room;  /* ids */
	uint32_t block_count;
	uint32_t base_blocks; /* those that fit the buffer before it grows */
};

/* A 64th of the buffer, in whole pages. */
static inline uint32_t xr_module_room(uint64_t buffer_bytes)
{
	return (uint32_t)(buffer_bytes / 64 / XR_PAGE_BYTES + 1) * XR_PAGE_BYTES;
}

/* A page of ids for every 4 MB of buffer. */
static inline uint32_t xr_muted_room(uint64_t buffer_bytes)
{
	return buffer_bytes < 64 << 20 ? (uint32_t)(buffer_bytes / (4 << 20) + 1) * 1024
				       : XR_MAX_MUTED;
}

static inline size_t xr_descriptors_offset(uint64_t buffer_bytes, uint64_t growth_bytes)
{
	size_t most_blocks = (buffer_bytes + growth_bytes) / XR_BLOCK_BYTES;
	size_t drained_bytes = (most_blocks / 8 / 128 + 1) * 128;

	return XR_HEADER_BYTES + xr_module_room(buffer_bytes) +
	       xr_muted_room(buffer_bytes) * sizeof(uint32_t) + drained_bytes;
}

/* Where the first block begins in the file. */
static inline size_t xr_data_offset(uint64_t buffer_bytes, uint64_t growth_bytes)
{
	size_t most_blocks = (buffer_bytes + growth_bytes) / XR_BLOCK_BYTES;
	size_t end = xr_descriptors_offset(buffer_bytes, growth_bytes) +
		     most_blocks * sizeof(struct xr_block);

	return (end + XR_PAGE_BYTES - 1) / XR_PAGE_BYTES * XR_PAGE_BYTES;
}

/* The layout follows from these two sizes alone, and fits in their sum. */
static inline void xr_segment_lay_out(struct xr_segment *segment, void *base, uint64_t buffer_bytes,
				      uint64_t growth_bytes)
{
	size_t file_bytes = buffer_bytes + growth_bytes;
	size_t blocks_at = xr_descriptors_offset(buffer_bytes, growth_bytes);
	size_t data_at = xr_data_offset(buffer_bytes, growth_bytes);
	uint8_t *bytes = base;

	segment->header = base;
	segment->modules = bytes + XR_HEADER_BYTES;
	segment->muted = (void *)(segment->modules + xr_module_room(buffer_bytes));
	segment->blocks = (void *)(bytes + blocks_at);
	segment->data = bytes + data_at;
	segment->size_bytes = file_bytes;
	segment->module_room = xr_module_room(buffer_bytes);
	segment->muted_room = xr_muted_room(buffer_bytes);
	segment->block_count = (uint32_t)((file_bytes - data_at) / XR_BLOCK_BYTES);

	size_t base_blocks =
		(buffer_bytes - blocks_at) / (XR_BLOCK_BYTES + sizeof(struct xr_block));

	segment->base_blocks = growth_bytes && base_blocks < segment->block_count
				       ? (uint32_t)base_blocks
				       : segment->block_count;
}

/* Enough of the file to hold the base blocks, wherever the layout puts them. */
static inline size_t xr_segment_base_bytes(uint64_t buffer_bytes, uint64_t growth_bytes)
{
	size_t descriptor_bytes =
		(buffer_bytes + growth_bytes) / XR_BLOCK_BYTES * sizeof(struct xr_block);

	return buffer_bytes + (growth_bytes ? descriptor_bytes + XR_PAGE_BYTES : 0);
}

/* Only for a block that is mapped: see preload/event/growth.h and tracee/view.h. */
static inline uint8_t *xr_block_data(const struct xr_segment *segment, uint32_t index)
{
	return segment->data + (size_t)index * XR_BLOCK_BYTES;
}

/* The word that has the block's drained bit, as bit `index % 64`. The worker sets the bit, and the
 * thread that reuses the block clears it. The words run backwards from the descriptors, so that a
 * short-lived process needs one page for both. */
static inline _Atomic uint64_t *xr_drained_word(const struct xr_segment *segment, uint32_t index)
{
	return (_Atomic uint64_t *)(void *)segment->blocks - 1 - index / 64;
}

static inline uint64_t xr_state(uint64_t sequence, enum xr_block_phase phase)
{
	return sequence << 2 | phase;
}

static inline uint64_t xr_state_sequence(uint64_t state)
{
	return state >> 2;
}

static inline enum xr_block_phase xr_state_phase(uint64_t state)
{
	return (enum xr_block_phase)(state & 3);
}

/* Final only if the block is closed. Relaxed: a stale answer costs no more than a counted loss,
 * because the worker checks the sequence after each copy. */
static inline bool xr_block_is_drained(struct xr_block *block)
{
	return atomic_load_explicit(&block->released, memory_order_relaxed) ==
	       xr_cursor_events(atomic_load_explicit(&block->cursor, memory_order_relaxed));
}

#endif
