/* script.h: writes a trace file of ours from a few words, and tells what a reader makes of it.
 *
 * Functions are the letters a to z. Each event comes 10 ns after the last, the first at 10.
 *	+a -a ^a	entry, exit, tail exit		say:TEXT	an annotation
 *	thread:N	the events' tid from here on	name:TEXT	the thread's name
 *	serial:N	a new thread takes the tid	gap:N		N events are lost
 *	part:N found:N	N entries are reopened		off:ab mute:ab	a patch change
 *	off-soon:ab	one that ends ten events later
 *	trigger:a	warn:TEXT	junk (bytes that are no block) */
#ifndef XR_TESTS_SCRIPT_H
#define XR_TESTS_SCRIPT_H

#include "trace/calls.h"

struct script_process {
	uint64_t key, run, pid, ppid, part, start_ns;
	uint32_t first_id; /* of the function a, less 1 */
};

/* The path of a file in memory, which lasts as long as the test. */
const char *script_file(const void *bytes, size_t size_bytes);
const char *script_write(const char *script, struct script_process process);

/* `paths` ends with NULL. */
GPtrArray *script_series(const char *const *paths);
struct xr_trace *script_open(const char *script, struct xr_selection selection);

/* Such as "a( b( 10) 30 open)": each call with its duration and flags, and "|" between threads.
 * Lasts until the next call. */
const char *script_transcript(struct xr_trace *trace);

#endif
