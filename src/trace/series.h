/* series.h: finds log files, and groups them by process. xrayd may split the trace of one process
 * image (a process between two execs) over several files, called parts; a series is those parts in
 * order. A log that xrayd did not write is a series by itself. Arrays own their elements. */
#ifndef XR_TRACE_SERIES_H
#define XR_TRACE_SERIES_H

#include "common/note.h"
#include "format/log.h"

struct xr_series {
	GPtrArray *logs;		      /* struct xr_log */
	GArray *parts;			      /* uint64_t: the part number of each log */
	uint64_t numbers[XR_PROCESS_NUMBERS]; /* from the first log's process note */
	char *program;
	char *host;
	char *command_line;
	char *options;
	bool has_notes;

	char *key;	       /* equal for the parts of one process image */
	GHashTable *processes; /* pid to struct xr_process; for events.c */
	uint64_t first_tsc;    /* of a log without notes, once `scanned` */
	bool scanned;
};

/* Adds the paths of the logs in `folder`, and in the folders directly inside it, to `paths`.
 * What cannot be listed below `folder` itself goes to `warnings`. */
bool xr_series_list(const char *folder, GPtrArray *paths, GPtrArray *warnings, GError **error);

/* Groups logs into series, sorted by start time. Takes ownership of `files`, an array of
 * struct xr_log with no free function. */
GPtrArray *xr_series_group(GPtrArray *files);

/* The series' clock rate in ticks per second, from its headers; 0 if unknown. */
uint64_t xr_series_rate(const struct xr_series *series);

/* Whether all the logs have the same clock rate, within the error of measuring it. */
bool xr_series_share_rate(const GPtrArray *series);

/* Removes every series but those of the run that started last, and of the runs of its processes'
 * parents and children. A run is the processes that one command started. */
void xr_series_keep_newest_run(GPtrArray *series);

#endif
