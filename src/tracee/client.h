/* client.h: how xrayctl talks to a process's worker. It opens the process's segment, puts a request
 * in it, and waits for the worker's answer. */
#ifndef XR_TRACEE_CLIENT_H
#define XR_TRACEE_CLIENT_H

#include "tracee/directory.h"
#include "tracee/view.h"

struct xr_client {
	struct xr_view view;
	struct xr_segment_name listing;
	uid_t owner;
	int dir_fd; /* the caller's */
};

/* Returns -EACCES, with no message, for a segment that is another user's or has gone. */
int xr_client_open(struct xr_client *client, int dir_fd, const struct xr_segment_name *listing,
		   GError **error);

/* Opens the segment of a running process. If it has none, the message says why that may be. If
 * the segment is in another folder, as in a container, `dir_fd` is changed to refer to that one. */
int xr_client_find(struct xr_client *client, int dir_fd, uint32_t pid, GError **error);

void xr_client_close(struct xr_client *client);

/* Whether a worker is draining the segment, or a collector is about to start one. */
bool xr_client_has_collector(const struct xr_client *client);

/* Takes XR_LOCK_CONTROL, so that no other xrayctl switches the process. Closing unlocks too. */
int xr_client_lock(struct xr_client *client, GError **error);
void xr_client_unlock(struct xr_client *client);

/* Asks for a new selection, with the lock held. `answer` gets any remarks, for g_free(). */
int xr_client_request(struct xr_client *client, uint32_t flags, const char *words, uint64_t for_ns,
		      char **answer, GError **error);

/* Returns when every event so far is in a file, and that is on the disk. */
int xr_client_flush(struct xr_client *client, GError **error);

/* Whether its worker has removed the segment. */
bool xr_client_is_finished(const struct xr_client *client);

#endif
