#include "preload/api/llvm/linked.h"

#include "preload/event/dispatch.h"
#include "preload/event/state.h"
#include "preload/loader/collector.h"
#include "preload/loader/message.h"
#include "preload/loader/startup.h"

#include <stdio.h>
#include <string.h>

bool xr_linked_log_flush(void)
{
	struct xr_header *header = xr_header();

	if (!header || !xr_config.has_collector)
		return true;
	if (!xr_collector_flush(header)) {
		xr_say("the collector does not respond");
		return false;
	}
	if (atomic_load(&xr_process.truncated)) {
		xr_say("the log is incomplete: someone truncated the segment in %s", xr_config.dir);
		return false;
	}
	if (atomic_load(&header->failing))
		xr_say("%.*s", XR_MESSAGE_BYTES, header->failure);
	return !atomic_load(&header->failing);
}

/* Tells the collector's worker that a log was opened or closed. The worker checks log_epoch at each
 * flush, and reads the request only if the epoch has changed. */
static bool send_request(struct xr_header *header)
{
	memcpy(&header->log, &xr_config.log, sizeof(header->log));
	atomic_store(&header->log_epoch, xr_config.log_epoch);
	return xr_linked_log_flush();
}

bool xr_linked_log_open(const struct xr_log_request *request, uint64_t buffer_bytes)
{
	char prefix[PATH_MAX];

	/* No sleds have been seen so far, but a library that is loaded later may have some. */
	if (!xr_config.identity.magic)
		xr_startup_begin(true);
	if (!xr_config.linked || !xr_config.started)
		return xr_config.started;
	if (!xr_startup_absolute(prefix, request->prefix) ||
	    strlen(prefix) + 1 >= sizeof(request->prefix)) {
		xr_say("the log's path is too long: %s", request->prefix);
		return false;
	}
	xr_config.log = *request;
	memcpy(xr_config.log.prefix, prefix, strlen(prefix) + 1);
	xr_config.log_epoch = (xr_config.log_epoch + 1) | 1;
	xr_config.waits = request->mode != XR_MODE_FLIGHT;
	if (!xr_startup_record(buffer_bytes) || !send_request(xr_header()))
		return false;
	xr_dispatch_record(true);
	return true;
}

bool xr_linked_log_close(const char **path)
{
	static char copy[sizeof(((struct xr_header *)0)->path)];
	struct xr_header *header = xr_header();

	*path = NULL;
	if (!xr_config.linked)
		return xr_linked_log_flush();
	xr_dispatch_record(false);
	xr_config.log_epoch += xr_config.log_epoch & 1;
	if (!header)
		return true;
	if (!send_request(header))
		return false;
	snprintf(copy, sizeof(copy), "%.*s", (int)sizeof(copy) - 1, header->path);
	*path = *copy ? copy : NULL;
	return true;
}
