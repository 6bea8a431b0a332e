/* batch.h: builds in memory the bytes of one write to a trace file, as an FDR log with our notes or
 * as a basic log. `head` has what a reader must see first, such as the names of the functions that
 * `body` uses. The basic format cannot hold notes or custom events, so they are left out of it. */
#ifndef XR_COLLECTOR_WORKER_BATCH_H
#define XR_COLLECTOR_WORKER_BATCH_H

#include "common/fdr.h"
#include "common/note.h"
#include "tracee/clock.h"
#include "tracee/module_table.h"
#include "util/sparse.h"

struct xr_bytes {
	uint8_t *data;
	size_t size;
	size_t room;
};

struct xr_batch {
	struct xr_module_table *modules;
	struct xr_clocks *clocks;
	bool is_basic;
	bool is_shared;	     /* other processes' parts are in the same file */
	bool continues_file; /* and some come before this part, which so has no header */
	struct xr_bytes head;
	struct xr_bytes body;
	struct xr_bytes newly_named; /* uint32_t ids, for source_notes.h to take */

	/* State of the current part (trace file). */
	uint32_t serial;
	struct xr_sparse named; /* a byte for each function id: whether the part has its name */
	GHashTable *variables_noted; /* the addresses of locks; may be NULL */
	guint modules_noted;
	uint64_t clock_noted_ns;
	uint64_t jumps_noted;

	/* State of the open FDR block. */
	size_t head_block_at;
	size_t block_at;
	uint32_t tid;
	uint32_t cpu;
	uint64_t tsc;
};

#define XR_NOTE_OF(type, numbers)                                                                  \
	((struct xr_note){ type, G_N_ELEMENTS(numbers), numbers, NULL, 0 })

/* Makes room for `size` more bytes, and returns where they go. */
uint8_t *xr_bytes_reserve(struct xr_bytes *bytes, size_t size);
void xr_bytes_put_note(struct xr_bytes *bytes, const struct xr_note *note, int32_t delta);

void xr_batch_fini(struct xr_batch *batch);

/* Empties the batch. With `process`, the numbers of a process note, it starts a new part. */
void xr_batch_start(struct xr_batch *batch, const uint64_t *process);

static inline bool xr_batch_has_named(const struct xr_batch *batch, uint32_t id)
{
	return id < batch->named.size_bytes && ((const uint8_t *)batch->named.items)[id];
}

/* Whether some module has that id. */
static inline bool xr_batch_knows(struct xr_batch *batch, uint32_t id)
{
	return xr_batch_has_named(batch, id) || xr_module_table_find(batch->modules, id);
}

/* Puts the function's name in the head, unless the part has it already. */
void xr_batch_name(struct xr_batch *batch, uint32_t id);

/* Adds encoded notes about the process to the head. */
void xr_batch_add_process_notes(struct xr_batch *batch, const struct xr_bytes *notes);

/* Opens an FDR block, which holds one thread's records. Their times may come in any order. */
void xr_batch_open_block(struct xr_batch *batch, uint32_t tid, uint32_t cpu, uint64_t tsc);
void xr_batch_close_block(struct xr_batch *batch);

void xr_batch_cpu(struct xr_batch *batch, uint32_t cpu, uint64_t tsc);
void xr_batch_call(struct xr_batch *batch, uint32_t word, uint64_t tsc, uint64_t argument);

/* Follows xr_batch_call() for the entry of a lock function. It adds the second argument, and puts
 * the name of a global lock in the head. */
void xr_batch_lock(struct xr_batch *batch, uint32_t id, uint64_t address, uint64_t second_argument);

void xr_batch_note(struct xr_batch *batch, const struct xr_note *note, uint64_t tsc);

/* Appends a long record of ring.h that is an event but not a call. */
void xr_batch_event(struct xr_batch *batch, uint32_t word, uint64_t value, const uint8_t *payload,
		    uint64_t tsc);

/* Ends the batch with a totals note. */
void xr_batch_finish(struct xr_batch *batch, const uint64_t totals[XR_TOTALS_NUMBERS]);

#endif
