#include "preload/loader/message.h"

#include "common/segment.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "xrayd: "

static struct stat first_stderr;
static bool knows_stderr;
static bool keeps_messages;
static char kept[XR_MESSAGE_BYTES];

const char *xr_message_keep(void)
{
	keeps_messages = true;
	kept[0] = '\0';
	return kept;
}

void xr_message_init(void)
{
	if (!knows_stderr)
		xr_sys(fstat, STDERR_FILENO, &first_stderr);
	knows_stderr = true;
}

static void write_line(const char *line, size_t length)
{
	struct stat now = { 0 };

	if (xr_sys(fstat, STDERR_FILENO, &now) || now.st_dev != first_stderr.st_dev ||
	    now.st_ino != first_stderr.st_ino)
		return;

	uint64_t mask = xr_sys_block_signals();
	long result = xr_sys(write, STDERR_FILENO, line, length);

	if (result == -EPIPE || result == -EFBIG) {
		uint64_t raised = XR_SIGNAL_BIT(result == -EPIPE ? SIGPIPE : SIGXFSZ);
		const struct timespec at_once = { 0 };

		xr_sys(rt_sigtimedwait, &raised, 0, &at_once, sizeof(raised));
	}
	xr_sys_restore_signals(mask);
}

/* The segment holds one warning at a time. A worker that is further behind has let us wait in vain
 * before. */
static void wait_until_warning_is_read(void)
{
	const long patience_ms = 1000;
	struct xr_header *header = xr_header();

	if (!header || !(xr_config.has_collector || header->worker_pid))
		return;

	/* Acquire, at least: the worker has copied the text. Pairs with relay_warning(). */
	uint32_t read = atomic_load(&header->warnings_read);

	if (atomic_load(&header->warnings) - read == 1)
		xr_sys_wait(&header->warnings_read, read, patience_ms);
}

static __attribute__((format(printf, 2, 0))) void say(bool to_trace, const char *format,
						      va_list arguments)
{
	char line[2 * XR_MESSAGE_BYTES] = PREFIX;
	char *text = line + strlen(PREFIX);

	vsnprintf(text, sizeof(line) - sizeof(PREFIX), format, arguments);

	size_t length = strlen(line);

	for (char *c = text; *c; c++) {
		if ((unsigned char)*c < ' ' || *c == '\177')
			*c = '?';
	}
	if (to_trace) {
		wait_until_warning_is_read();
		xr_session_warn(text);
	}
	if (keeps_messages) {
		memccpy(kept, text, '\0', sizeof(kept) - 1);
		return;
	}
	line[length] = '\n';
	write_line(line, length + 1);
}

void xr_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(false, format, arguments);
	va_end(arguments);
}

void xr_warn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(true, format, arguments);
	va_end(arguments);
}

const char *xr_error_text(int error)
{
	const char *text = strerrordesc_np(-error);

	return text ? text : "Unknown error";
}
