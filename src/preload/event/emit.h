/* emit.h: records one event of the calling thread. Safe anywhere: see sys.h. An event that cannot
 * be recorded is counted as lost. */
#ifndef XR_PRELOAD_EVENT_EMIT_H
#define XR_PRELOAD_EVENT_EMIT_H

#include "common/ring.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Any record of ring.h. */
void xr_emit(uint32_t word, uint64_t value, const void *payload);

/* A record with the program's bytes, which are cut at XR_MAX_PAYLOAD_BYTES. */
void xr_emit_bytes(enum xr_long_kind kind, uint16_t type, const void *bytes, size_t size);

/* Pauses or resumes the calling thread's events, and records that. */
void xr_emit_pause(bool pauses);

/* In the segment's ticks. */
uint64_t xr_now(void);

#endif
