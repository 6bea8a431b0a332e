/* view.h: a segment as seen from outside its process, by a worker or by xrayctl. Nothing in the
 * mapping is trusted. If the file is truncated under us, the mapping turns to zeroes and
 * xr_view_is_intact() says so; for that to work, a process has one view open at a time.
 *
 * The file can be 1 GiB long, which a limit on address space may not allow. So a view maps only the
 * tables and the first blocks, and reads the other blocks from the descriptor. */
#ifndef XR_TRACEE_VIEW_H
#define XR_TRACEE_VIEW_H

#include "common/segment.h"

#include <glib.h>
#include <stdbool.h>

struct xr_view {
	int fd;
	/* The process's id in our PID namespace, or 0 if we cannot see it. It starts as
	 * identity.pid, and whoever opens the view corrects it with xr_namespace_find_process(). */
	uint32_t pid;
	struct xr_segment segment;
	struct xr_header *header;
	size_t mapped_bytes;
	struct xr_identity identity; /* a copy, with its strings terminated */
	struct xr_options options;
};

/* `fd` stays the caller's, who keeps it open. Returns 0, -EPROTO for another version, -EBADMSG for
 * a damaged segment, or -errno, each with a message. */
int xr_view_open(struct xr_view *view, int fd, GError **error);
void xr_view_close(struct xr_view *view);

bool xr_view_is_intact(const struct xr_view *view);

/* How many blocks have pages, and so may be read. */
uint32_t xr_view_blocks(const struct xr_view *view);

/* Copies the first `size` bytes of one of those blocks. Returns how many it has copied, which is
 * fewer only if the file is truncated or cannot be read. */
uint32_t xr_view_copy_block(const struct xr_view *view, uint32_t index, void *copy, uint32_t size);

/* How many blocks the buffer has room for, as far as it has grown. */
uint32_t xr_view_room(const struct xr_view *view);

/* A copy of the worker's latest commit. */
struct xr_commit xr_view_commit(const struct xr_view *view);

/* A copy of text in the mapping, which may lack its NUL. Free it with g_free(). */
#define xr_view_text(field) g_strndup(field, sizeof(field) - 1)

/* Wakes the worker. Safe in a signal handler. */
void xr_view_wake_worker(const struct xr_view *view);

void xr_futex_wait(_Atomic uint32_t *word, uint32_t expected, unsigned timeout_ms);

/* Stores the word, with release order, and wakes all who wait on it. */
void xr_futex_post(_Atomic uint32_t *word, uint32_t value);

#endif
