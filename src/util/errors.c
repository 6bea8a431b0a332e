#include "util/errors.h"

#include "util/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <syslog.h>

static bool uses_syslog;

int xr_fail(GError **error, int number, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(G_FILE_ERROR, (int)g_file_error_from_errno(number),
					     format, arguments));
	va_end(arguments);
	return -number;
}

int xr_fail_errno(GError **error, const char *format, ...)
{
	int number = errno ? errno : EIO;
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return xr_fail(error, number, "%s: %s", text, g_strerror(number));
}

void xr_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *safe = xr_text_safe(text);

	va_end(arguments);
	if (uses_syslog)
		syslog(LOG_DAEMON | LOG_WARNING, "%s", safe);
	else
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
}

void xr_log_to_syslog(void)
{
	uses_syslog = true;
}
