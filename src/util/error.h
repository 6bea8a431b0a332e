/* error.h: how the readers fail. The message names the file and the cause. */
#ifndef XR_UTIL_ERROR_H
#define XR_UTIL_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* Sets the error, and is false. */
#define XR_FAIL(error, ...)                                                                        \
	(g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, __VA_ARGS__), false)

#endif
