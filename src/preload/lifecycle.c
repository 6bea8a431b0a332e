/* The library's constructor and destructor. Tracing does not depend on the destructor: the
 * collector finishes the trace however the process ends. */
#include "preload/message.h"
#include "preload/modules.h"
#include "preload/session.h"
#include "preload/state.h"
#include "preload/sys.h"

#include <inttypes.h>

enum {
	EXIT_PATIENCE_MS = 3000
};

/* Some other object's _init has usually done this already. */
static __attribute__((constructor)) void on_load(void)
{
	xr_modules_scan(0);
}

/* Waits for as long as the collector makes progress, so that the next command finds the trace. */
static bool flush_and_wait(struct xr_header *header)
{
	uint32_t flush = xr_session_ask_flush();
	uint64_t deadline_ns = 0;
	uint64_t commits = UINT64_MAX;

	/* Acquire, at least: `failure`. Pairs with the worker's store after a flush. */
	for (uint32_t done; (int32_t)((done = atomic_load(&header->flushes_done)) - flush) < 0;) {
		uint64_t now_ns = xr_sys_clock_ns(CLOCK_MONOTONIC);

		if (atomic_load(&xr_process.truncated))
			break;
		if (commits != atomic_load(&header->commits)) {
			commits = atomic_load(&header->commits);
			deadline_ns = now_ns + EXIT_PATIENCE_MS * XR_NS_PER_MS;
		}
		if (now_ns >= deadline_ns)
			return false;
		xr_sys_wait(&header->flushes_done, done, EXIT_PATIENCE_MS / 30);
	}
	return true;
}

/* A private collector has no stderr, so we speak for it. */
static void hand_over(struct xr_header *header)
{
	atomic_store(&header->exiting, 1);
	if (!flush_and_wait(header)) {
		xr_say("the collector does not respond; the next one will finish the trace from %s",
		       xr_config.dir);
		return;
	}

	uint64_t lost = header->commit[atomic_load(&header->commits) % 2].totals.lost;

	if (atomic_load(&header->failing))
		xr_say("%.*s; the next collector will finish the trace from %s", XR_MESSAGE_BYTES,
		       header->failure, xr_config.dir);
	else if (lost && atomic_load(&header->mode) != XR_MODE_FLIGHT)
		xr_say("%" PRIu64 " events were lost: %.*s", lost, XR_MESSAGE_BYTES,
		       header->failure[0] ? header->failure
		       : xr_process.full_until_ns
			       ? header->warning
			       : "the collector stalled, or the buffer was too small");
}

static __attribute__((destructor)) void on_unload(void)
{
	/* A vfork child that calls exit() is running on its parent's state. */
	if (!xr_config.started || (uint32_t)xr_sys(getpid) != xr_process.pid)
		return;

	struct xr_header *header = xr_header();

	xr_modules_check();
	if (header && xr_config.collector_pid)
		hand_over(header);
	if (atomic_load(&xr_process.truncated))
		xr_say("tracing stopped early: someone truncated the segment in %s", xr_config.dir);
	else if (!header && xr_process.dropped)
		xr_say("%" PRIu64 " events were lost: cannot make a segment in %s: %s",
		       xr_process.dropped, xr_config.dir, xr_error_text(xr_process.error));
}
