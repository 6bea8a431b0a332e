#include "collector/supervisor/families.h"

#include "common/segment.h"
#include "common/units.h"
#include "tracee/clock.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	IDLE_S = 60,
	MOST_PIPES = 32,
	LARGE_BLOCKS = 16, /* a smaller segment takes less time to drain than a worker to start */
	MOST_BACKLOG_BLOCKS = 512,
};

struct xr_family_member xr_family_read_member(int segment_fd)
{
	const ssize_t size = offsetof(struct xr_header, wakeup) + sizeof(uint32_t);
	struct xr_header header;

	if (pread(segment_fd, &header, (size_t)size, 0) != size ||
	    header.identity.version != XR_SEGMENT_VERSION || !header.identity.family)
		return (struct xr_family_member){ 0 };
	return (struct xr_family_member){ header.identity.family, header.identity.ppid,
					  header.blocks_used, header.wakeup != 0 };
}

/* Any user can make any number of families, and each costs the supervisor a descriptor. So at the
 * limit this tells the worker that has been idle longest to finish. Returns false if it cannot. */
static bool make_room_for_pipe(const GPtrArray *families)
{
	struct xr_family *idlest = NULL;
	unsigned pipes = 0;

	for (guint i = 0; i < families->len; i++) {
		struct xr_family *family = families->pdata[i];

		if (family->pipe_fd < 0)
			continue;
		pipes++;
		if (!idlest || family->active_ns < idlest->active_ns)
			idlest = family;
	}
	return pipes < MOST_PIPES || !xr_family_send(idlest, true);
}

struct xr_family *xr_family_get(GPtrArray *families, const struct xr_settings *settings,
				const struct xr_family_member *member, int segment_fd, uid_t owner)
{
	struct xr_family *family;
	int ends[2];

	for (guint i = 0; i < families->len; i++) {
		family = families->pdata[i];
		if (family->number == member->family && family->owner == owner &&
		    family->pipe_fd >= 0)
			return family;
	}
	if (!make_room_for_pipe(families) || pipe2(ends, O_CLOEXEC))
		return NULL;
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	family = g_new(struct xr_family, 1);
	*family = (struct xr_family){ member->family, owner, .pipe_fd = ends[1],
				      .unsent = g_string_new(NULL) };

	const struct xr_launch launch = { settings, segment_fd, owner, .names_fd = ends[0],
					  .ppid = member->ppid };

	family->worker = xr_launch_worker(&launch, &family->counts, NULL);
	close(ends[0]);
	if (family->worker < 0) {
		xr_family_free(family);
		return NULL;
	}
	g_ptr_array_add(families, family);
	return family;
}

bool xr_family_add(struct xr_family *family, const struct xr_family_member *member,
		   const char *name)
{
	if (member->blocks >= LARGE_BLOCKS && family->backlog_blocks >= MOST_BACKLOG_BLOCKS)
		return false;
	family->backlog_blocks += member->blocks;
	g_string_append_printf(family->unsent, "%s\n", name);
	family->active_ns = xr_clock_ns(CLOCK_MONOTONIC);
	return true;
}

bool xr_family_send(struct xr_family *family, bool is_last)
{
	GString *unsent = family->unsent;
	ssize_t sent = unsent->len ? write(family->pipe_fd, unsent->str, unsent->len) : 0;

	g_string_erase(unsent, 0, MAX(sent, 0));
	if (!unsent->len && family->pipe_fd >= 0 &&
	    (is_last || xr_clock_ns(CLOCK_MONOTONIC) - family->active_ns > IDLE_S * XR_NS_PER_S)) {
		close(family->pipe_fd);
		family->pipe_fd = -1;
	}
	return unsent->len;
}

void xr_family_free(void *pointer)
{
	struct xr_family *family = pointer;

	if (family->pipe_fd >= 0)
		close(family->pipe_fd);
	xr_launch_free_counts(family->counts);
	g_string_free(family->unsent, TRUE);
	g_free(family);
}
