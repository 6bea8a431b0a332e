#include "common/install.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Looks for `name` in each folder of `places`, which ends with NULL. A relative folder starts from
 * the one that contains the file `known`. */
static int find(const char *known, const char *const *places, const char *name, int access_mode,
		char path[PATH_MAX])
{
	char folder[PATH_MAX];
	char candidate[2 * PATH_MAX];

	if (!realpath(known, folder))
		return -ENOENT;
	strrchr(folder, '/')[1] = '\0';
	for (; *places; places++) {
		snprintf(candidate, sizeof(candidate), "%s%s/%s", **places == '/' ? "" : folder,
			 *places, name);
		if (realpath(candidate, path) && access(path, access_mode) == 0)
			return 0;
	}
	return -ENOENT;
}

int xr_install_find_daemon(const char *library, char path[PATH_MAX])
{
	static const char *const built[] = { "..", NULL };
	static const char *const installed[] = { XR_LIB_TO_BIN, ".", XR_BINDIR, NULL };
	char real[PATH_MAX];

	if (!realpath(library, real))
		return -ENOENT;
	return find(real, strstr(real, "/.libs/" XR_LIBRARY) ? built : installed, "xrayd", X_OK,
		    path);
}

int xr_install_find_library(const char *program, char path[PATH_MAX])
{
	static const char *const places[] = { ".libs", XR_BIN_TO_LIB, ".", XR_LIBDIR, NULL };

	return find(program, places, XR_LIBRARY, R_OK, path);
}
