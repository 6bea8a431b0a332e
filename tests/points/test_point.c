/* The body of every test point in the test build. See src/common/test_point.h. */
#include "common/test_point.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void xr_test_point(const char *name)
{
	const char *directory = getenv("XR_TEST_POINTS");
	char armed[PATH_MAX], reached[PATH_MAX + 16];
	int saved_errno = errno;

	if (!directory)
		return;
	snprintf(armed, sizeof(armed), "%s/%s", directory, name);
	snprintf(reached, sizeof(reached), "%s.%d", armed, getpid());
	if (rename(armed, reached) == 0) {
		while (access(reached, F_OK) == 0)
			usleep(1000);
	}
	errno = saved_errno;
}
