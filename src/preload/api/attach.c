/* attach.c: the function that xrayctl has a thread call, once that has loaded the library. */
#include "common/attach.h"

#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/attached.h"
#include "preload/loader/message.h"
#include "preload/loader/modules.h"
#include "preload/loader/startup.h"

#include <stdio.h>

/* The caller holds the dynamic linker's lock, so every object is fully loaded and stays so. It has
 * blocked all signals. */
XR_EXPORT const char *xrayd_v1_attach(uint64_t version, uint64_t collector, uint64_t run,
				      const char *dir, const char *options)
{
	if (version != XR_SEGMENT_VERSION)
		return "it has another version of the library; use the xrayctl of that version";
	if (!xr_attached_by_xrayctl())
		return "it was started with the library but has no segment; its stderr may say why";
	if (xr_header())
		return NULL;

	const char *message = xr_message_keep();

	xr_attached_set_options(options);
	xr_modules_scan(0);
	xr_attached_set_options("");
	if (!xr_config.started)
		return *message ? message : "it has no sleds that the library can use";
	snprintf(xr_config.dir, sizeof(xr_config.dir), "%s", dir);
	xr_config.collector = collector;
	xr_config.identity.run = run;
	if (!xr_startup_for_xrayctl())
		return message;
	if (*message)
		xr_session_warn(message);
	return NULL;
}
