/* series.h: finds log files, and groups them into series: the parts of one process image in order,
 * or one log that xrayd did not write. Arrays own their elements. */
#ifndef XR_TRACE_SERIES_H
#define XR_TRACE_SERIES_H

#include "common/note.h"
#include "format/log.h"

struct xr_series {
	GPtrArray *logs;		      /* struct xr_log */
	GArray *parts;			      /* uint64_t: the number of each */
	uint64_t numbers[XR_PROCESS_NUMBERS]; /* of the first log's process note */
	char *program;
	char *host;
	char *command_line;
	char *options;
	bool has_notes;

	char *key;
	GHashTable *processes; /* the reader's own: by pid */
	uint64_t first_tsc;
	bool scanned;
};

/* Adds the paths of the logs in `folder`, and in the folders directly inside it, to `paths`.
 * What cannot be listed below `folder` itself goes to `warnings`. */
bool xr_series_list(const char *folder, GPtrArray *paths, GPtrArray *warnings, GError **error);

/* Takes over `logs`, an array of struct xr_log with no free function. The result is by start. */
GPtrArray *xr_series_group(GPtrArray *logs);

/* Whether all the logs have one clock rate, to within what measuring it can miss by. */
bool xr_series_share_rate(const GPtrArray *series);

/* Keeps the run that started last, and the runs of its processes' parents and children. */
void xr_series_keep_newest_run(GPtrArray *series);

#endif
