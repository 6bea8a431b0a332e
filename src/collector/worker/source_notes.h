/* source_notes.h: puts the source file and line of each function into the trace. Once a batch has
 * named a function, a child process looks it up (line_reader.h), and a later batch gets the note.
 * The answers are kept, so later parts have the note right after the name. Nothing here blocks. */
#ifndef XR_COLLECTOR_WORKER_SOURCE_NOTES_H
#define XR_COLLECTOR_WORKER_SOURCE_NOTES_H

#include "collector/worker/batch.h"
#include "collector/worker/line_reader.h"

struct xr_source_notes {
	struct xr_module_table *modules;
	struct xr_line_reader reader;
	GHashTable *binaries; /* struct binary_lines, by struct xr_binary */
	GStringChunk *paths;
	GHashTable *waiting; /* the ids that have been named, and whose lookup has not ended */
	bool has_answers;    /* since `waiting` was last gone through */
	bool records_waits;
	uint64_t started_ns; /* of the child, on CLOCK_MONOTONIC */
	uint64_t next_start_ns;
};

void xr_source_notes_init(struct xr_source_notes *notes, struct xr_module_table *modules);
void xr_source_notes_fini(struct xr_source_notes *notes);

/* Forgets which functions are waiting for their notes, and keeps the answers. */
void xr_source_notes_forget_process(struct xr_source_notes *notes);

/* Takes in the child's answers, and starts another child if one is due. Returns whether there may
 * be notes to write. `records_waits` is whether the process has waits=on. */
bool xr_source_notes_poll(struct xr_source_notes *notes, bool records_waits);

/* Appends the notes that are ready to the batch, and has its other new functions looked up. With
 * `hurry`, it does not pause between children. Returns whether a child is at work on some. */
bool xr_source_notes_append_to(struct xr_source_notes *notes, struct xr_batch *batch, bool hurry);

#endif
