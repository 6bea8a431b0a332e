/* random_trace.h: writes the parts of a random process's trace, both with and without an index in
 * which each small write is a chunk. The functions are the letters a to h. */
#ifndef XR_TESTS_RANDOM_TRACE_H
#define XR_TESTS_RANDOM_TRACE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	RANDOM_PARTS = 2,
};

/* What a trace has besides calls, tail calls, arguments and annotations. */
enum random_feature {
	RANDOM_UNWINDING = 1 << 0, /* with and without notes, and stray exits */
	RANDOM_FIBERS = 1 << 1,
	RANDOM_LOSSES = 1 << 2,
	RANDOM_CLOCKS = 1 << 3, /* skew between CPUs, and jumps */
	RANDOM_WAITS = 1 << 4,
	RANDOM_PATCHES = 1 << 5,
	RANDOM_VALUES = 1 << 6,
	RANDOM_NEW_THREADS = 1 << 7, /* which reuse tids */
	RANDOM_RARE = 1 << 8,  /* most writes have no c, d or g; the ids of d and g share a slot */
	RANDOM_RATES = 1 << 9, /* the parts' headers differ a little */
	RANDOM_COMPRESSED = 1 << 10,
	RANDOM_FEATURES = 11,
};

struct random_trace {
	GByteArray *indexed[RANDOM_PARTS];
	size_t plain_bytes[RANDOM_PARTS]; /* before the index */
	uint64_t length_ns;
};

void random_trace_init(struct random_trace *trace, unsigned seed, unsigned features);
void random_trace_fini(struct random_trace *trace);

#endif
