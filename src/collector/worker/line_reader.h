/* line_reader.h: looks up the source lines of functions in a child process of the worker. Reading
 * debug information is slow and takes memory, and a damaged or overwritten file can crash libdw.
 * None of that may hold up the worker, which never waits for the child.
 *
 * The child runs at a low priority, appends its answers to a memory file, and exits. It also
 * answers for every other function in the compilation units that it had to decode, so that no unit
 * is decoded twice. */
#ifndef XR_COLLECTOR_WORKER_LINE_READER_H
#define XR_COLLECTOR_WORKER_LINE_READER_H

#include "symbols/binary.h"

#include <sys/types.h>

struct xr_line_question {
	struct xr_binary *binary;
	uint64_t address; /* of a function */
};

/* `line` is 0 if the binary does not say. `path` is valid only during the call. */
typedef void xr_line_answer_fn(void *data, const struct xr_line_question *question,
			       const char *path, uint32_t line);

struct xr_line_reader {
	pid_t pid; /* 0 if no child is running */
	int fd;
	size_t read_bytes;
};

/* Forks the child. `questions` has struct xr_line_question. Returns false if it cannot. */
bool xr_line_reader_start(struct xr_line_reader *reader, const GArray *questions);

/* Passes on the answers that have come since the last call. Sets reader->pid to 0 once the child
 * has ended; if it crashed, some questions have had no answer. */
void xr_line_reader_poll(struct xr_line_reader *reader, xr_line_answer_fn *take, void *data);

/* Kills the child, if there is one. */
void xr_line_reader_stop(struct xr_line_reader *reader);

#endif
