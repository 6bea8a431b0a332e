/* encoder.h: turns spans into a batch, in one pass that checks each record, counts it, names its
 * function, applies the duration and depth filters, and follows each thread's stack so that a new
 * part can reopen it. */
#ifndef XR_COLLECTOR_WORKER_ENCODER_H
#define XR_COLLECTOR_WORKER_ENCODER_H

#include "collector/worker/batch.h"
#include "tracee/blocks.h"

struct xr_encoder {
	struct xr_batch *batch;
	struct xr_totals totals;
	uint64_t held; /* entries kept back until their calls prove long enough */
	uint64_t min_ticks;
	uint64_t max_depth;
	bool keeps_arguments; /* however short their calls, as LLVM's FDR mode does */
	bool reads_names;     /* /proc/PID is the traced process */
	bool resumed;	      /* an earlier encoder had events that we know nothing of */
	bool saw_loss;	      /* since then */
	bool saw_damage;

	GHashTable *threads;
	GHashTable *unwound; /* tid to the stack found when tracing began */
	uint64_t unwound_tsc;
	uint32_t part; /* counts the calls of xr_encoder_start_part() */
	uint64_t spans;
};

void xr_encoder_init(struct xr_encoder *encoder, struct xr_batch *batch);
void xr_encoder_fini(struct xr_encoder *encoder);

/* Forgets every thread, after a batch that was not written. */
void xr_encoder_reset(struct xr_encoder *encoder);

/* In place of the process's options, while it knows no thread. 0 is no limit. */
void xr_encoder_filter(struct xr_encoder *encoder, uint64_t min_duration_ns, uint64_t max_depth);

void xr_encoder_start_part(struct xr_encoder *encoder);
void xr_encoder_add(struct xr_encoder *encoder, struct xr_block_copy *span);

/* Writes the entries that are held. */
void xr_encoder_release(struct xr_encoder *encoder);

/* These functions were switched off, so their open calls will show no exit. `ids` is sorted. */
void xr_encoder_abandon(struct xr_encoder *encoder, const GArray *ids);

/* Takes over `stacks`: for each tid, a GArray of the ids that were open at `tsc`, outermost first.
 */
void xr_encoder_seed(struct xr_encoder *encoder, GHashTable *stacks, uint64_t tsc);

/* Call at the end of a pass: forgets dead threads, once there are many, and writes what they held.
 */
void xr_encoder_forget_dead_threads(struct xr_encoder *encoder);

#endif
