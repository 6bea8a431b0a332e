/* families.h: the workers that finish the traces of short-lived forked children.
 *
 * A server that forks for each request makes thousands of segments a second, and a worker and a
 * file for each would cost ten times as much as the request. So once a program has forked many
 * children, the library marks the segments of later ones as a family. The supervisor waits for such
 * a child to end, and sends its segment's name down a pipe to the one worker of the whole family
 * (collector/worker/family.h). */
#ifndef XR_COLLECTOR_SUPERVISOR_FAMILIES_H
#define XR_COLLECTOR_SUPERVISOR_FAMILIES_H

#include "collector/supervisor/launch.h"

/* What the supervisor needs to know of a segment. The process may have written anything there, so
 * it decides only which worker gets the segment. */
struct xr_family_member {
	uint64_t family; /* 0 if it has none */
	uint32_t ppid;
	uint32_t blocks;   /* that it has used */
	bool wants_worker; /* the program or xrayctl has tried to wake one */
};

struct xr_family {
	uint64_t number;
	uid_t owner;
	pid_t worker;
	struct xr_worker_counts *counts;
	int pipe_fd;	 /* -1 once the worker has been told to finish */
	GString *unsent; /* names, one a line, for which the pipe has had no room */
	uint64_t active_ns;
	uint64_t backlog_blocks; /* of the segments that were added, and are still there */
};

struct xr_family_member xr_family_read_member(int segment_fd);

/* Returns the family of a segment from `families`, an array of struct xr_family. It adds one and
 * starts its worker if need be. Returns NULL if that fails. */
struct xr_family *xr_family_get(GPtrArray *families, const struct xr_settings *settings,
				const struct xr_family_member *member, int segment_fd, uid_t owner);

/* Adds a segment, whose process has ended, to those that xr_family_send() sends. Returns false
 * instead for a large one while the worker is behind: children on many cores can write more than
 * one worker drains, and their segments would fill XRAYD_DIR. */
bool xr_family_add(struct xr_family *family, const struct xr_family_member *member,
		   const char *name);

/* Sends as many names as the pipe takes. If none is left, and the family has long been idle or
 * `is_last` is set, it tells the worker to finish. Returns whether any is left. */
bool xr_family_send(struct xr_family *family, bool is_last);

/* Takes a struct xr_family. */
void xr_family_free(void *family);

#endif
