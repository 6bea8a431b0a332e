/* errors.h: sets a GError and returns the failure in one expression, and logs messages.
 * A message is for the user: it names the object, the cause and, if there is one, the next step. */
#ifndef XR_UTIL_ERRORS_H
#define XR_UTIL_ERRORS_H

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

/* For functions that return bool: sets `error`, which may be NULL, and is false. */
#define XR_FAIL(error, ...) (xr_fail(error, EINVAL, __VA_ARGS__), false)

/* For functions that return -errno: sets `error`, which may be NULL, and returns -number. */
int xr_fail(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for errno, whose text is appended. */
int xr_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints one line on stderr, after the program's name, with control characters escaped. */
void xr_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Sends later lines to the system log instead. */
void xr_log_to_syslog(void);

#endif
