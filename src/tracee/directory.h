/* directory.h: what is in $XRAYD_DIR. Anyone can put anything there, so this goes by names, owners
 * and locks, and reads no segment. */
#ifndef XR_TRACEE_DIRECTORY_H
#define XR_TRACEE_DIRECTORY_H

#include "common/rendezvous.h"

#include <glib.h>

struct xr_segment_name {
	char name[XR_NAME_BYTES];
	uint32_t pid;
	uint64_t collector;
};

/* Returns the descriptor of $XRAYD_DIR, or -errno with a message. */
int xr_directory_open(GError **error);

/* A GArray of struct xr_segment_name, one for each segment. */
GArray *xr_directory_list(int dir_fd);

/* Opens a segment that is a plain file, and ours unless we are root. Returns it or -errno. */
int xr_directory_open_segment(int dir_fd, const char *name, uid_t *owner);

/* Whether the collector that the segment is meant for runs. */
bool xr_directory_has_collector(int dir_fd, const struct xr_segment_name *listing, uid_t owner);

/* Removes our run files whose collector has died, and what killed processes left half made. */
void xr_directory_sweep(int dir_fd);

#endif
