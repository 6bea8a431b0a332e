/* encoder.h: converts the records of the segment's blocks to the trace file's format, and appends
 * them to a batch. In one pass it validates and counts each record, names its function, and applies
 * the min_duration and max_depth options. It follows each thread's stack, so that a new file can
 * begin with the calls that are open, and writes a note where calls end or are suspended without an
 * exit. */
#ifndef XR_COLLECTOR_WORKER_ENCODER_H
#define XR_COLLECTOR_WORKER_ENCODER_H

#include "collector/worker/encoder_state.h"

void xr_encoder_init(struct xr_encoder *encoder, struct xr_batch *batch);
void xr_encoder_fini(struct xr_encoder *encoder);

/* Forgets every thread, after a batch that was not written. */
void xr_encoder_reset(struct xr_encoder *encoder);

/* Overrides the process's options; 0 is no limit. Call it only while the encoder knows no thread.
 */
void xr_encoder_filter(struct xr_encoder *encoder, uint64_t min_duration_ns, uint64_t max_depth);

void xr_encoder_start_part(struct xr_encoder *encoder);

/* Adds the copy's events, up to where it is paused (tracee/block_order.h). */
void xr_encoder_add(struct xr_encoder *encoder, struct xr_block_copy *copy);

/* Call it after the last xr_encoder_add() of a batch. */
void xr_encoder_end_adding(struct xr_encoder *encoder);

/* Writes the entries that min_duration is holding back. */
void xr_encoder_release(struct xr_encoder *encoder);

/* Forgets the open calls of functions that were switched off, since they will show no exit. `ids`
 * is sorted. */
void xr_encoder_abandon(struct xr_encoder *encoder, const GArray *ids);

/* Gives the encoder the calls that were open when tracing began. It takes ownership of `stacks`,
 * which maps each tid to a GArray of the ids that were open at `tsc`, outermost first.
 */
void xr_encoder_seed(struct xr_encoder *encoder, GHashTable *stacks, uint64_t tsc);

/* Forgets dead threads, once there are many, and writes their held entries. Call it after the
 * last unread block.
 */
void xr_encoder_forget_dead_threads(struct xr_encoder *encoder);

#endif
