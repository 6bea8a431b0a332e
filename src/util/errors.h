/* errors.h: how the collector's modules fail: with -errno, and a message for the user. */
#ifndef XR_UTIL_ERRORS_H
#define XR_UTIL_ERRORS_H

#include <errno.h>
#include <glib.h>

/* Sets `error`, which may be NULL, and returns -number. */
int xr_fail(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for errno, whose text is appended. */
int xr_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One line on stderr, after the program's name, made safe for a terminal. */
void xr_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Sends later lines to the system log instead. */
void xr_log_to_syslog(void);

#endif
