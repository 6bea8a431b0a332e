#include "collector/supervisor/retention.h"

#include "common/fdr.h"

#include <dirent.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct trace_file {
	char *folder; /* "." or a user's subfolder */
	char *name;
	uint64_t size_bytes;
	struct timespec modified;
	bool is_open;
};

static void free_trace(void *trace)
{
	g_free(((struct trace_file *)trace)->folder);
	g_free(((struct trace_file *)trace)->name);
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

/* Root must not decompress a user's file, so for a compressed one the magic number has to do. */
static bool has_trace_header(int fd, const char *name)
{
	struct xr_log_header header;
	uint32_t magic;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	memcpy(&magic, &header, sizeof(magic));
	return g_str_has_suffix(name, ".zst")
		       ? magic == ZSTD_MAGICNUMBER
		       : memcmp(header.writer, XR_LOG_WRITER, sizeof(header.writer)) == 0;
}

/* Returns false for a file that is not an xrayd trace. */
static bool examine(int folder_fd, const char *name, struct trace_file *trace)
{
	int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return false;

	bool is_trace =
		fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && has_trace_header(fd, name);

	if (is_trace) {
		/* The holes of a sparse file take no disk space. */
		trace->size_bytes = (uint64_t)MIN(status.st_size, status.st_blocks * S_BLKSIZE);
		trace->modified = status.st_mtim;
		trace->is_open = flock(fd, LOCK_SH | LOCK_NB) != 0;
	}
	close(fd);
	return is_trace;
}

/* Appends the folder's traces, and the names of the users' folders in it. */
static void list(int out_fd, const char *folder, GArray *traces, GPtrArray *folders)
{
	g_autoptr(GRegex) trace_name = g_regex_new(
		"\\.\\d+\\.\\d{8}T\\d{6}_\\d{6}Z\\.\\d+\\.xray(\\.zst)?$", G_REGEX_RAW, 0, NULL);
	int fd = openat(out_fd, folder, OPEN_FOLDER);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	struct trace_file trace;

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (folders && is_number(entry->d_name))
			g_ptr_array_add(folders, g_strdup(entry->d_name));
		if (!g_regex_match(trace_name, entry->d_name, 0, NULL) ||
		    !examine(fd, entry->d_name, &trace))
			continue;
		trace.folder = g_strdup(folder);
		trace.name = g_strdup(entry->d_name);
		g_array_append_val(traces, trace);
	}
	closedir(dir);
}

static int by_age(const void *a, const void *b)
{
	const struct trace_file *first = a;
	const struct trace_file *second = b;

	if (first->modified.tv_sec != second->modified.tv_sec)
		return first->modified.tv_sec < second->modified.tv_sec ? -1 : 1;
	if (first->modified.tv_nsec != second->modified.tv_nsec)
		return first->modified.tv_nsec < second->modified.tv_nsec ? -1 : 1;
	return strverscmp(first->name, second->name);
}

static bool delete_trace(int out_fd, const struct trace_file *trace)
{
	int folder_fd = openat(out_fd, trace->folder, OPEN_FOLDER);
	bool deleted = folder_fd >= 0 && unlinkat(folder_fd, trace->name, 0) == 0;

	if (folder_fd >= 0)
		close(folder_fd);
	return deleted;
}

static uint64_t trim(int out_fd, GArray *traces, uint64_t max_total_bytes, unsigned *deleted)
{
	uint64_t closed_bytes = 0;
	uint64_t open_bytes = 0;

	for (guint i = 0; i < traces->len; i++) {
		const struct trace_file *trace = &g_array_index(traces, struct trace_file, i);

		*(trace->is_open ? &open_bytes : &closed_bytes) += trace->size_bytes;
	}

	/* Workers keep their open files within half of the limit. Count no more than that, or one
	 * oversized open file would get every closed one deleted. */
	uint64_t room_bytes = max_total_bytes - MIN(open_bytes, max_total_bytes / 2);

	if (closed_bytes <= room_bytes)
		return closed_bytes + open_bytes;
	g_array_sort(traces, by_age);
	/* Delete a little more than needed, or every write would cause another scan of the folder.
	 */
	for (guint i = 0; i < traces->len && closed_bytes > room_bytes - max_total_bytes / 20;
	     i++) {
		const struct trace_file *trace = &g_array_index(traces, struct trace_file, i);

		if (!trace->is_open && delete_trace(out_fd, trace)) {
			closed_bytes -= trace->size_bytes;
			++*deleted;
		}
	}
	return closed_bytes + open_bytes;
}

uint64_t xr_retention_enforce(const char *folder, uint64_t max_total_bytes, unsigned *deleted)
{
	g_autoptr(GArray) traces = g_array_new(FALSE, FALSE, sizeof(struct trace_file));
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	int out_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	*deleted = 0;
	if (out_fd < 0)
		return 0;
	g_array_set_clear_func(traces, free_trace);
	list(out_fd, ".", traces, folders);
	for (guint i = 0; i < folders->len; i++)
		list(out_fd, g_ptr_array_index(folders, i), traces, NULL);

	uint64_t total_bytes = trim(out_fd, traces, max_total_bytes, deleted);

	close(out_fd);
	return total_bytes;
}
