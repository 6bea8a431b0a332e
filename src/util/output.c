#include "util/output.h"

#include "util/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_unnamed(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat old;
	bool exists = lstat(path, &old) == 0;

	if (exists && (!S_ISREG(old.st_mode) || access(path, W_OK) != 0))
		return -1;
	return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, exists ? old.st_mode & 0777 : 0666);
}

struct xr_output *xr_output_open(const char *path, GError **error)
{
	bool is_stdout = !path || strcmp(path, "-") == 0;
	int fd = is_stdout ? STDOUT_FILENO : open_unnamed(path);
	bool unnamed = !is_stdout && fd >= 0;

	if (is_stdout)
		fflush(stdout);
	if (fd < 0)
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0) {
		(void)XR_FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
		return NULL;
	}

	struct xr_output *out = g_malloc(sizeof(*out) + XR_OUTPUT_BYTES);

	*out = (struct xr_output){ out->buffer, out->buffer + XR_OUTPUT_BYTES, .fd = fd,
				   .unnamed = unnamed, .path = is_stdout ? NULL : g_strdup(path) };
	return out;
}

static void note_error(struct xr_output *out)
{
	if (!out->failed)
		out->error = errno;
	out->failed = true;
}

void xr_output_flush(struct xr_output *out)
{
	for (const char *from = out->buffer; from < out->at && !out->failed;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(write(out->fd, from, (size_t)(out->at - from)));

		if (wrote < 0)
			note_error(out);
		else
			from += wrote;
	}
	out->at = out->buffer;
}

static void give_name(struct xr_output *out)
{
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", out->fd);

	/* linkat() cannot replace an existing file. */
	if ((unlink(out->path) != 0 && errno != ENOENT) ||
	    linkat(AT_FDCWD, self, AT_FDCWD, out->path, AT_SYMLINK_FOLLOW) != 0)
		note_error(out);
}

bool xr_output_close(struct xr_output *out, bool keep, GError **error)
{
	xr_output_flush(out);
	if (keep && out->unnamed && !out->failed)
		give_name(out);
	if (out->path && close(out->fd) != 0)
		note_error(out);

	bool good = !out->failed ||
		    XR_FAIL(error, "cannot write %s: %s", out->path ? out->path : "the output",
			    g_strerror(out->error));

	g_free(out->path);
	g_free(out);
	return good;
}

void xr_output_write(struct xr_output *out, const void *bytes, size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		size_t part = MIN(size_bytes - done, XR_OUTPUT_BYTES);

		out->at = mempcpy(xr_output_reserve(out, part), (const char *)bytes + done, part);
		done += part;
	}
}

void xr_output_printf(struct xr_output *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	xr_output_text(out, text);
}

char *xr_put_digits(char *at, uint64_t number, unsigned digits)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	unsigned left = digits;

	for (; left >= 2; left -= 2, number /= 100)
		memcpy(at + left - 2, pairs + number % 100 * 2, 2);
	if (left)
		*at = (char)('0' + number % 10);
	return at + digits;
}

char *xr_put_decimal(char *at, uint64_t number)
{
	unsigned digits = 1;
	uint64_t rest = number;

	for (; rest >= 100000; rest /= 100000)
		digits += 5;
	return xr_put_digits(at, number,
			     digits + (rest >= 10) + (rest >= 100) + (rest >= 1000) +
				     (rest >= 10000));
}
