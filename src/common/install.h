/* install.h: finds the xrayd program from the library's path, and the library from a program's.
 * It works in the build tree, and in an installed tree that may have been moved. Each function
 * stores an absolute path, and returns 0 or -ENOENT. */
#ifndef XR_COMMON_INSTALL_H
#define XR_COMMON_INSTALL_H

#include <limits.h>

#define XR_LIBRARY "libxraypreload.so"

/* A shared AddressSanitizer ends the program if another library is loaded before it, in case that
 * one defines malloc() or another function that it must intercept. Ours defines none. */
#define XR_ASAN_OPTIONS "verify_asan_link_order=0"

int xr_install_find_daemon(const char *library, char path[PATH_MAX]);
int xr_install_find_library(const char *program, char path[PATH_MAX]);

#endif
