/* metrics.h: writes the collector's counters to xrayd's --metrics-file, in Prometheus's text
 * format. */
#ifndef XR_COLLECTOR_SUPERVISOR_METRICS_H
#define XR_COLLECTOR_SUPERVISOR_METRICS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_metrics {
	uint64_t processes; /* now; the others are since the collector started */
	uint64_t attached;
	uint64_t events;
	uint64_t lost;
	uint64_t bytes;
	uint64_t errors;
};

/* Replaces the file atomically. */
bool xr_metrics_write(const char *path, const struct xr_metrics *metrics, GError **error);

#endif
