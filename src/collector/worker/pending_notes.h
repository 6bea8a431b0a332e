/* pending_notes.h: what has happened to a process, as notes that wait for the next write to its
 * trace. In flight mode that can take long, so the journal is bounded, and says when it has
 * overflowed. */
#ifndef XR_COLLECTOR_WORKER_PENDING_NOTES_H
#define XR_COLLECTOR_WORKER_PENDING_NOTES_H

#include "collector/worker/batch.h"

struct xr_pending_notes {
	struct xr_bytes notes;
	size_t told_bytes;
	GArray *mentioned; /* ids that the notes use */
	uint64_t suppressed_triggers;

	/* Every part must say which counts are partial, so these outlast a write. */
	GPtrArray *mutings;
	guint mutings_written; /* to this part */
	guint mutings_ended;
};

void xr_pending_notes_init(struct xr_pending_notes *pending);
void xr_pending_notes_fini(struct xr_pending_notes *pending);

void xr_pending_notes_warn(struct xr_pending_notes *pending, const char *message);

/* `off` is a GArray of uint32_t ids. */
void xr_pending_notes_switch(struct xr_pending_notes *pending, uint64_t tsc, uint32_t on_count,
			     const GArray *off);
void xr_pending_notes_mute(struct xr_pending_notes *pending, uint64_t tsc, const GArray *ids);
void xr_pending_notes_end_mutings(struct xr_pending_notes *pending);
void xr_pending_notes_trigger(struct xr_pending_notes *pending,
			      const uint64_t numbers[XR_TRIGGER_NUMBERS]);

bool xr_pending_notes_any(const struct xr_pending_notes *pending);

/* Copies the news into a batch; and drops it, once that has been written. */
void xr_pending_notes_append_to(struct xr_pending_notes *pending, struct xr_batch *batch,
				bool is_new_part);
void xr_pending_notes_clear(struct xr_pending_notes *pending);

#endif
