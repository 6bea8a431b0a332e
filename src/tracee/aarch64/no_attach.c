#include "tracee/attach/attach.h"
#include "util/errors.h"

#include <errno.h>

int xr_attach(const struct xr_attach_request *request, struct xr_attach_result *result,
	      GError **error)
{
	(void)request;
	(void)result;
	return xr_fail(error, ENOTSUP,
		       "attaching is not supported on AArch64; start the program with "
		       "LD_PRELOAD=libxraypreload.so");
}
