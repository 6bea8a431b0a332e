/* directory.h: lists and opens the segments (the traced processes' shared memory files) in
 * $XRAYD_DIR. Any user can create any file there, so this code relies only on file names, owners
 * and locks, and never reads a segment's contents. */
#ifndef XR_TRACEE_DIRECTORY_H
#define XR_TRACEE_DIRECTORY_H

#include "common/rendezvous.h"

#include <glib.h>

/* A segment's file name, and the fields in it. common/rendezvous.h has the format. */
struct xr_segment_name {
	char name[XR_NAME_BYTES];
	uint32_t pid;
	uint64_t collector;
	/* For a segment whose name was deleted: a worker, and its descriptor. See unlinked.h. */
	uint32_t holder_pid;
	uint32_t holder_fd;
};

/* Returns the descriptor of $XRAYD_DIR, or -errno with a message. */
int xr_directory_open(GError **error);

/* Fills in `segment` from a file's name. Returns false if that is not the name of a segment. */
bool xr_directory_parse_name(const char *name, struct xr_segment_name *segment);

/* Returns a GArray of struct xr_segment_name, one for each segment. The caller frees it. */
GArray *xr_directory_list(int dir_fd);

/* Opens a segment, if it is a regular file that the calling user owns; root may open any user's.
 * Returns the descriptor or -errno. */
int xr_directory_open_segment(int dir_fd, const char *name, uid_t *owner);

/* Whether the collector that the segment's name refers to is running. */
bool xr_directory_has_collector(int dir_fd, const struct xr_segment_name *listing, uid_t owner);

/* Deletes this user's stale files: the run files of dead collectors, and the temporary files of
 * processes that were killed while they set up. */
void xr_directory_sweep(int dir_fd);

#endif
