#include "preload/loader/attached.h"

#include "common/attach.h"

#include <dlfcn.h>
#include <string.h>

static const char *given_options;

bool xr_attached_by_xrayctl(void)
{
	static enum {
		UNKNOWN,
		NO,
		YES
	} answer;
	Dl_info library;

	if (answer == UNKNOWN)
		answer = dladdr(&answer, &library) && strstr(library.dli_fname, XR_ATTACH_MARK)
				 ? YES
				 : NO;
	return answer == YES;
}

bool xr_attached_is_pending(void)
{
	return !given_options && xr_attached_by_xrayctl();
}

const char *xr_attached_options(void)
{
	return given_options;
}

void xr_attached_set_options(const char *options)
{
	given_options = options;
}
