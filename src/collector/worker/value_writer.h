/* value_writer.h: turns what a plan has fetched (common/value_plan.h) into the notes that hold a
 * call's values (common/value_note.h), and describes each signature once in each part. */
#ifndef XR_COLLECTOR_WORKER_VALUE_WRITER_H
#define XR_COLLECTOR_WORKER_VALUE_WRITER_H

#include "collector/worker/batch.h"
#include "tracee/args.h"

/* Start from zeroes. */
struct xr_value_writer {
	GPtrArray *known;      /* the struct xr_args of the latest selections, oldest first */
	GHashTable *described; /* the signatures that the part has, to their captures or to NULL */
	bool warned_of_refusal;
};

void xr_value_writer_fini(struct xr_value_writer *writer);

/* Call it for each selection. Records can outlive theirs, above all in flight mode. */
void xr_value_writer_learn(struct xr_value_writer *writer, struct xr_args *args);

void xr_value_writer_start_part(struct xr_value_writer *writer);

/* Appends the note for the value and payload of an XR_LONG_CALL_VALUES record, which is not
 * trusted. */
void xr_value_writer_put(struct xr_value_writer *writer, struct xr_batch *batch,
			 const uint8_t *payload, uint32_t size_bytes, uint64_t tsc);

#endif
