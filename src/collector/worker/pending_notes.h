/* pending_notes.h: the notes about a process (warnings, switches, triggers) that wait for the next
 * write to its trace, in the order in which they happened. In flight mode that can take long, so
 * their size is bounded, and a warning says when some were dropped. */
#ifndef XR_COLLECTOR_WORKER_PENDING_NOTES_H
#define XR_COLLECTOR_WORKER_PENDING_NOTES_H

#include "collector/worker/batch.h"

struct xr_pending_notes {
	struct xr_bytes notes;
	size_t appended_bytes; /* how much of `notes` the current batch has */
	GArray *mentioned;     /* ids that the notes use */
	uint64_t suppressed_triggers;
	uint64_t switched_tsc; /* the segment's, as of the last switch that has its notes */

	/* Every part must say which counts are partial, so a new part repeats the mutings. */
	GPtrArray *mutings;
	guint mutings_written; /* the first this many are in the trace */
	guint mutings_ended;   /* the first this many are no longer in force */

	/* It repeats the library's warnings too, which say what is not traced. */
	GPtrArray *lasting_warnings;
	bool has_new_lasting_warning; /* one is not yet in the trace */
};

void xr_pending_notes_init(struct xr_pending_notes *pending);
void xr_pending_notes_fini(struct xr_pending_notes *pending);

void xr_pending_notes_warn(struct xr_pending_notes *pending, const char *message);

/* The same, for a warning that every later part repeats. */
void xr_pending_notes_warn_lasting(struct xr_pending_notes *pending, const char *message);

/* `off` is a GArray of uint32_t ids. */
void xr_pending_notes_switch(struct xr_pending_notes *pending, uint64_t tsc, uint32_t on_count,
			     const GArray *off);
void xr_pending_notes_mute(struct xr_pending_notes *pending, uint64_t tsc, const GArray *ids);

/* Call it when a new selection has unmuted everything. */
void xr_pending_notes_end_mutings(struct xr_pending_notes *pending);

void xr_pending_notes_trigger(struct xr_pending_notes *pending,
			      const uint64_t numbers[XR_TRIGGER_NUMBERS]);

bool xr_pending_notes_any(const struct xr_pending_notes *pending);

/* Appends the pending notes to the batch. */
void xr_pending_notes_append_to(struct xr_pending_notes *pending, struct xr_batch *batch,
				bool is_new_part);

/* Forgets them. Call it once the batch is on disk. */
void xr_pending_notes_clear(struct xr_pending_notes *pending);

#endif
