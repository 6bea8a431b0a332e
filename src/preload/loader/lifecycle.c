/* The library's constructor and destructor. Tracing does not depend on the destructor: the
 * collector finishes the trace however the process ends. */
#include "common/install.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/collector.h"
#include "preload/loader/message.h"
#include "preload/loader/modules.h"

#include <inttypes.h>

XR_EXPORT const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return XR_ASAN_OPTIONS;
}

/* Some other object's _init has usually done this already. */
static __attribute__((constructor)) void on_load(void)
{
	xr_modules_scan(0);
}

static void explain_loss(struct xr_header *header, uint64_t lost)
{
	/* Relaxed: the flush that we waited for came after the losses that it counts. */
	uint32_t causes = atomic_load_explicit(&header->loss_causes, memory_order_relaxed);
	const char *why = header->failure[0] ? header->failure : xr_loss_next_message(&causes);

	xr_say("%" PRIu64 " events were lost: %.*s", lost, XR_MESSAGE_BYTES,
	       why ? why : "xrayctl info says why");
	while ((why = xr_loss_next_message(&causes)))
		xr_say("%s", why);
}

/* A private collector has no stderr, so we speak for it. */
static void hand_over(struct xr_header *header)
{
	atomic_store(&header->exiting, 1);
	/* Its family's worker comes once it has ended. Readers wait for that. */
	if (header->identity.family && !atomic_load(&header->worker_pid))
		return;
	if (!xr_collector_flush(header)) {
		xr_say("the collector does not respond; the next one will finish the trace from %s",
		       xr_config.dir);
		return;
	}

	uint64_t lost = header->commit[atomic_load(&header->commits) % 2].totals.lost;

	if (atomic_load(&header->failing))
		xr_say("%.*s; the next collector will finish the trace from %s", XR_MESSAGE_BYTES,
		       header->failure, xr_config.dir);
	else if (lost && atomic_load(&header->mode) != XR_MODE_FLIGHT)
		explain_loss(header, lost);
}

static __attribute__((destructor)) void on_unload(void)
{
	/* A vfork child that calls exit() is running on its parent's state. */
	if (!xr_config.started || (uint32_t)xr_sys(getpid) != xr_process.pid)
		return;

	struct xr_header *header = xr_header();

	/* A family's many members would only repeat what their parent finds. */
	if (!header || !header->identity.family)
		xr_modules_check();
	if (header)
		xr_session_report_losses();
	if (header && xr_config.collector_pid)
		hand_over(header);
	if (atomic_load(&xr_process.truncated))
		xr_say("tracing stopped early: someone truncated the segment in %s", xr_config.dir);
	else if (!header && xr_process.dropped)
		xr_say("%" PRIu64 " events were lost: cannot make a segment in %s: %s",
		       xr_process.dropped, xr_config.dir, xr_error_text(xr_process.error));
}
