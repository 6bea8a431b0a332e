/* process_notes.h: the notes under a report that are about one process of the trace. The workers of
 * a server mostly have the same ones, and these can be merged. */
#ifndef XR_XRAYCTL_UI_PROCESS_NOTES_H
#define XR_XRAYCTL_UI_PROCESS_NOTES_H

#include "trace/trace.h"

#define XR_NO_MOMENT UINT64_MAX

/* Returns an empty list, which the caller frees with g_array_unref(). */
GArray *xr_process_notes_new(void);

/* `moment_ns` is when it happened, or XR_NO_MOMENT. */
void xr_process_notes_add(GArray *notes, const struct xr_process *process, uint64_t moment_ns,
			  const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Sorts the notes by time. Merges those of different processes that have the same program and text,
 * if each follows the one before within a second. */
void xr_process_notes_merge(GArray *notes);

/* Appends a string for each note. It starts with its processes, if the trace has several. */
void xr_process_notes_format(const GArray *notes, GPtrArray *lines);

#endif
