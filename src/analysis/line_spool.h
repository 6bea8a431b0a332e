/* line_spool.h: keeps batches of a call tree's lines, with their marks and values, in a temporary
 * file. The lines still point to the trace's functions, so only this process can read them back. */
#ifndef XR_ANALYSIS_LINE_SPOOL_H
#define XR_ANALYSIS_LINE_SPOOL_H

#include "analysis/line.h"

/* Where a batch is in the file. */
struct xr_line_batch {
	uint64_t offset;
	uint32_t size_bytes;
	uint32_t lines;
};

/* Appends copies of the lines to `fd`, which is from xr_spool_open(). */
bool xr_line_spool_write(int fd, const struct xr_line *lines, uint32_t count,
			 struct xr_line_batch *batch, GError **error);

/* Returns them in an array from xr_lines_new(), or NULL. */
GArray *xr_line_spool_read(int fd, const struct xr_line_batch *batch, GError **error);

#endif
