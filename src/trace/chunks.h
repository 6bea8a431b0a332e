/* chunks.h: decides how a pass of calls.h gets through each chunk of a log that has an index.
 *
 *	outside the time window		it replays the chunk's summary
 *	not among a thread's last	the same, if the visitor sets `last_chunks`
 *	with nothing that it `wants`	the same (skipping.h)
 *	visitor with `wants`		helper threads leave out the other calls (filtering.h)
 *	visitor with `sharing`		helper threads visit the calls (sharing.h)
 *
 * Otherwise, and wherever a summary would not be exact, it reads the chunk. Private to this folder.
 */
#ifndef XR_TRACE_CHUNKS_H
#define XR_TRACE_CHUNKS_H

#include "trace/event_pass.h"

/* A `read_chunks`, whose data is the struct xr_call_pass. */
void xr_chunks_read(void *data, struct xr_event_pass *pass, const struct xr_index *index);

#endif
