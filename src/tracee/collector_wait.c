#include "tracee/collector_wait.h"

#include "common/units.h"
#include "tracee/client.h"
#include "tracee/clock.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	TIMEOUT_S = 3
};

static void wait_for_segment(const struct xr_client *client, uint64_t *deadline_ns)
{
	const struct xr_header *header = client->view.header;
	uint64_t commits = header->commits;

	if (xr_owner_lives(client->view.fd))
		return;
	while (!xr_client_is_finished(client) && !header->failing &&
	       xr_client_has_collector(client) && xr_clock_ns(CLOCK_MONOTONIC) < *deadline_ns) {
		g_usleep(G_TIME_SPAN_MILLISECOND / 2);
		if (commits != header->commits)
			*deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + TIMEOUT_S * XR_NS_PER_S;
		commits = header->commits;
	}
}

void xr_wait_for_collectors(void)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + TIMEOUT_S * XR_NS_PER_S;
	int dir_fd = xr_directory_open(NULL);
	struct xr_client client;

	if (dir_fd < 0)
		return;

	g_autoptr(GArray) segments = xr_directory_list(dir_fd);

	for (guint i = 0; i < segments->len; i++) {
		if (xr_client_open(&client, dir_fd,
				   &g_array_index(segments, struct xr_segment_name, i), NULL))
			continue;
		wait_for_segment(&client, &deadline_ns);
		xr_client_close(&client);
	}
	close(dir_fd);
}

void xr_wait_for_run(uint64_t collector, unsigned timeout_ms)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + timeout_ms * XR_NS_PER_MS;
	int dir_fd = xr_directory_open(NULL);
	struct stat status;
	uid_t owner;

	if (dir_fd < 0)
		return;

	g_autoptr(GArray) segments = xr_directory_list(dir_fd);

	for (guint i = 0; i < segments->len; i++) {
		const struct xr_segment_name *segment =
			&g_array_index(segments, struct xr_segment_name, i);
		int fd = segment->collector == collector
				 ? xr_directory_open_segment(dir_fd, segment->name, &owner)
				 : -1;

		if (fd < 0)
			continue;
		while (!xr_owner_lives(fd) && fstat(fd, &status) == 0 && status.st_nlink &&
		       xr_clock_ns(CLOCK_MONOTONIC) < deadline_ns)
			g_usleep(G_TIME_SPAN_MILLISECOND);
		close(fd);
	}
	close(dir_fd);
}
