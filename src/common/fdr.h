/* fdr.h: the byte layout of XRay's flight data recorder (FDR) logs, and encoders for version 5.
 * Integers are little-endian and nothing is aligned. Each encoder writes one record at `out`,
 * which the caller has sized, and returns the byte after it. */
#ifndef XR_COMMON_FDR_H
#define XR_COMMON_FDR_H

#include <stdint.h>
#include <string.h>

enum {
	XR_LOG_BASIC = 0,
	XR_LOG_FDR = 1,
	XR_BASIC_VERSION = 3,
	XR_BASIC_RECORD_BYTES = 32,
	XR_FDR_VERSION = 5,
	XR_FDR_FUNCTION_BYTES = 8,
	XR_FDR_METADATA_BYTES = 16,
	XR_FDR_PREAMBLE_BYTES = 5 * XR_FDR_METADATA_BYTES,
	XR_FDR_MAX_ID = (1 << 28) - 1,
	XR_LOG_CONSTANT_TSC = 1,
	XR_LOG_NONSTOP_TSC = 2,
	XR_LOG_SHARED = 1 << 16, /* ours: the file holds several processes, one after another */
};

/* In xr_log_header.writer when xrayd wrote the file. */
#define XR_LOG_WRITER "xrayd\0\0"

struct xr_log_header {
	uint16_t version;
	uint16_t type;
	uint32_t flags;
	uint64_t ticks_per_second;
	uint64_t extra; /* FDR: the buffer size. A basic log of ours: its lost events. */
	char writer[8];
};
_Static_assert(sizeof(struct xr_log_header) == 32, "fixed by the format");

enum xr_fdr_function_kind {
	XR_FDR_ENTER = 0,
	XR_FDR_EXIT = 1,
	XR_FDR_TAIL_EXIT = 2,
	XR_FDR_ENTER_ARG = 3,
};

enum xr_fdr_metadata_kind {
	XR_FDR_NEW_BUFFER = 0,
	XR_FDR_END_OF_BUFFER = 1,
	XR_FDR_NEW_CPU = 2,
	XR_FDR_TSC_WRAP = 3,
	XR_FDR_WALL_TIME = 4,
	XR_FDR_CUSTOM_EVENT = 5,
	XR_FDR_CALL_ARGUMENT = 6,
	XR_FDR_BUFFER_EXTENTS = 7,
	XR_FDR_TYPED_EVENT = 8,
	XR_FDR_PID = 9,
};

/* A function record is this word, then a 32-bit tick delta. */
static inline uint32_t xr_fdr_word(uint32_t id, enum xr_fdr_function_kind kind)
{
	return id << 4 | (uint32_t)kind << 1;
}

static inline uint32_t xr_fdr_word_id(uint32_t word)
{
	return word >> 4;
}

static inline enum xr_fdr_function_kind xr_fdr_word_kind(uint32_t word)
{
	return (enum xr_fdr_function_kind)(word >> 1 & 7);
}

static inline uint8_t *xr_fdr_put_function(uint8_t *out, uint32_t word, uint32_t delta)
{
	uint64_t record = word | (uint64_t)delta << 32;

	memcpy(out, &record, sizeof(record));
	return out + sizeof(record);
}

/* `first` goes to offset 1 and `second` to offset 9; the padding is zero. */
static inline uint8_t *xr_fdr_put_metadata(uint8_t *out, enum xr_fdr_metadata_kind kind,
					   uint64_t first, uint32_t second)
{
	memset(out, 0, XR_FDR_METADATA_BYTES);
	out[0] = (uint8_t)(kind << 1 | 1);
	memcpy(out + 1, &first, sizeof(first));
	memcpy(out + 9, &second, sizeof(second));
	return out + XR_FDR_METADATA_BYTES;
}

static inline uint8_t *xr_fdr_put_cpu(uint8_t *out, uint16_t cpu, uint64_t tsc)
{
	return xr_fdr_put_metadata(out, XR_FDR_NEW_CPU, cpu | tsc << 16, (uint32_t)(tsc >> 48));
}

/* The head of a custom or typed event. Its payload follows, and must not be empty. */
static inline uint8_t *xr_fdr_put_event(uint8_t *out, enum xr_fdr_metadata_kind kind,
					uint32_t size_bytes, int32_t delta, uint16_t type)
{
	return xr_fdr_put_metadata(out, kind, size_bytes | (uint64_t)(uint32_t)delta << 32, type);
}

/* Opens a block; xr_fdr_end_block() completes it. `serial` must rise from block to block within a
 * file: it fills both wall time fields, because llvm-xray shuffles blocks unless both rise. */
static inline uint8_t *xr_fdr_begin_block(uint8_t *out, uint32_t pid, uint32_t tid, uint32_t serial,
					  uint16_t cpu, uint64_t tsc)
{
	out = xr_fdr_put_metadata(out, XR_FDR_BUFFER_EXTENTS, 0, 0);
	out = xr_fdr_put_metadata(out, XR_FDR_NEW_BUFFER, tid, 0);
	out = xr_fdr_put_metadata(out, XR_FDR_WALL_TIME, serial, serial);
	out = xr_fdr_put_metadata(out, XR_FDR_PID, pid, 0);
	return xr_fdr_put_cpu(out, cpu, tsc);
}

static inline void xr_fdr_end_block(uint8_t *block, const uint8_t *end)
{
	xr_fdr_put_metadata(block, XR_FDR_BUFFER_EXTENTS,
			    (uint64_t)(end - block) - XR_FDR_METADATA_BYTES, 0);
}

#endif
