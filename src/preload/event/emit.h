/* emit.h: writes one event of the calling thread to the segment. These functions are safe in a
 * signal handler and inside malloc, as sys.h explains. An event that finds no room is counted as
 * lost. */
#ifndef XR_PRELOAD_EVENT_EMIT_H
#define XR_PRELOAD_EVENT_EMIT_H

#include "common/ring.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writes a record. common/ring.h gives the meaning of the arguments. */
void xr_emit(uint32_t word, uint64_t value, const void *payload, uint32_t sp);

/* Writes a long record with the program's bytes, which are cut at XR_MAX_PAYLOAD_BYTES. */
void xr_emit_bytes(enum xr_long_kind kind, uint16_t type, const void *bytes, size_t size);

/* Pauses or resumes the calling thread's events, and records that. */
void xr_emit_pause(bool pauses);

#endif
