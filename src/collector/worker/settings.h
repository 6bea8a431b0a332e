/* settings.h: a collector's configuration: where it writes traces, and how large they may grow. It
 * is the same for xrayd, for `xrayctl record` and for a collector that the library starts. */
#ifndef XR_COLLECTOR_WORKER_SETTINGS_H
#define XR_COLLECTOR_WORKER_SETTINGS_H

#include "common/options.h"

#include <glib.h>
#include <stdatomic.h>

enum {
	XR_LEAST_PART_BYTES = 64 << 10
};

/* What `xrayctl record -p` adds. It makes a trace of its own from a segment that may be older, and
 * may have another collector before and after. Its workers switch tracing off when they stop. */
struct xr_recording {
	GPtrArray *segments; /* the file names of those that it holds with XR_LOCK_RECORDING */
	const char *options; /* these override the process's own */
	uint64_t run;
};

static inline bool xr_recording_holds(const struct xr_recording *recording, const char *segment)
{
	return recording &&
	       g_ptr_array_find_with_equal_func(recording->segments, segment, g_str_equal, NULL);
}

struct xr_settings {
	const char *out; /* absolute */
	const char *metrics_file;
	enum xr_mode mode; /* for processes that name none */
	bool compress;
	uint64_t rotate_bytes;
	uint64_t max_total_bytes;
	uint64_t collector; /* the run that it serves; 0 for xrayd, which serves all others */
	const struct xr_recording *recording; /* or NULL */
};

/* The recording that a segment with this name and collector belongs to, or NULL. */
static inline const struct xr_recording *xr_recording_of(const struct xr_settings *settings,
							 const char *segment, uint64_t collector)
{
	return collector == settings->collector || xr_recording_holds(settings->recording, segment)
		       ? settings->recording
		       : NULL;
}

/* A worker's counts, on a page that it shares with the supervisor. */
struct xr_worker_counts {
	_Atomic uint64_t events;
	_Atomic uint64_t lost;
	_Atomic uint64_t bytes;
	_Atomic uint64_t errors;
	_Atomic uint64_t
		part_bytes; /* set by the supervisor: the worker's share of --max-total, or 0 */
};

/* The flags about files that xrayd and `record` share: --compress, --rotate-size, --max-total. */
extern const GOptionEntry xr_settings_flags[];

/* Sets those fields from the parsed flags. Returns 0, or -EINVAL with a message. */
int xr_settings_from_flags(struct xr_settings *settings, GError **error);

/* Makes the folder `out` if need be. Returns 0, or -errno with a message if it cannot be written.
 */
int xr_settings_check_out(const struct xr_settings *settings, GError **error);

#endif
