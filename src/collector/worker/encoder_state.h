/* encoder_state.h: the state of an encoder (encoder.h), which its three source files share. */
#ifndef XR_COLLECTOR_WORKER_ENCODER_STATE_H
#define XR_COLLECTOR_WORKER_ENCODER_STATE_H

#include "collector/worker/batch.h"
#include "collector/worker/value_writer.h"
#include "tracee/call_stacks.h"

struct xr_encoder {
	struct xr_batch *batch;
	struct xr_value_writer values;
	struct xr_totals totals;
	uint64_t held; /* entries kept back until their calls prove long enough */
	uint64_t min_ticks;
	uint64_t max_depth;
	bool keeps_arguments; /* keep entries with an argument, however short, as LLVM's FDR mode
				 does */
	bool reads_names;     /* /proc/PID is the traced process */
	bool resumed;	      /* an earlier encoder has handled events that this one has not seen */
	bool saw_loss;	      /* events have been lost since this encoder started */
	bool saw_damage;

	GHashTable *threads;
	struct encoded_thread *in_block; /* whose FDR block is open, or NULL */
	struct xr_call_stacks stacks;
	GHashTable *unwound; /* tid to the stack found when tracing began */
	uint64_t unwound_tsc;
	uint32_t part; /* counts the calls of xr_encoder_start_part() */
	uint64_t copies;
};

#endif
