#include "collector/worker/part.h"

#include "common/units.h"
#include "util/errors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void xr_part_init(struct xr_part *part, bool compress)
{
	*part = (struct xr_part){ .fd = -1,
				  .idle_fd = -1,
				  .zstd = compress ? ZSTD_createCCtx() : NULL };
}

void xr_part_fini(struct xr_part *part)
{
	xr_part_close(part);
	xr_part_continues_file(part, 0);
	ZSTD_freeCCtx(part->zstd);
	g_free(part->packed.data);
	g_free(part->log_path);
	g_free(part->path);
}

static char *program_in_name(const struct xr_identity *identity, bool is_shared)
{
	char *program = g_strconcat(identity->program[0] ? identity->program : "unknown",
				    is_shared ? "-children." : ".", NULL);

	for (char *c = program; *c; c++) {
		if (*c == '/' || g_ascii_iscntrl(*c) || (c == program && strchr(".-", *c)))
			*c = '_';
	}
	return program;
}

/* Microseconds, because a process that execs starts a second trace under the same pid. */
static char *stem(const struct xr_identity *identity, bool is_shared)
{
	g_autofree char *program = program_in_name(identity, is_shared);
	time_t seconds = (time_t)(identity->start_ns / XR_NS_PER_S);
	char start[32] = "";
	struct tm utc;

	if (gmtime_r(&seconds, &utc))
		strftime(start, sizeof(start), "%Y%m%dT%H%M%S", &utc);
	return g_strdup_printf("%s%u.%s_%06" PRIu64 "Z.", program, identity->pid, start,
			       identity->start_ns % XR_NS_PER_S / XR_NS_PER_US);
}

void xr_part_name(struct xr_part *part, const struct xr_folder *folder,
		  const struct xr_identity *identity, uint32_t number)
{
	if (part->idle_fd >= 0)
		return;

	g_autofree char *start = stem(identity, part->is_shared);

	g_free(part->path);
	if (!part->log_path)
		part->path = g_strdup_printf("%s/%s%04u.xray%s", folder->path, start, number,
					     part->zstd ? ".zst" : "");
	else
		part->path = number ? g_strdup_printf("%s.%u", part->log_path, number)
				    : g_strdup(part->log_path);
}

void xr_part_name_log(struct xr_part *part, const char *prefix, uint64_t key)
{
	static const char letters[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	char suffix[7] = "";

	for (size_t i = 0; i + 1 < sizeof(suffix); i++, key /= strlen(letters))
		suffix[i] = letters[key % strlen(letters)];
	g_free(part->log_path);
	part->log_path = g_strconcat(prefix, suffix, NULL);
}

/* The path to pass to openat() with folder->fd. */
static const char *relative(const struct xr_folder *folder, const char *path)
{
	const char *slash = strrchr(path, '/');

	return folder->fd >= 0 && slash ? slash + 1 : path;
}

int xr_part_create(struct xr_part *part, const struct xr_folder *folder, GError **error)
{
	if (part->idle_fd >= 0) {
		part->fd = part->idle_fd;
		part->idle_fd = -1;
		return 0;
	}
	if (!part->log_path && folder->fd < 0 && g_mkdir_with_parents(folder->path, 0755))
		return xr_fail_errno(error, "cannot make the folder %s", folder->path);
	part->fd = openat(folder->fd, part->log_path ? part->path : relative(folder, part->path),
			  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (part->fd < 0)
		return xr_fail_errno(error, "cannot create %s", part->path);
	flock(part->fd, LOCK_EX | LOCK_NB);
	part->length = 0;
	return 0;
}

/* Appends one frame to part->packed. It holds `head`, and then `body`. */
static void pack_frame(struct xr_part *part, ZSTD_inBuffer head, ZSTD_inBuffer body)
{
	size_t size = head.size + body.size;
	size_t bound = ZSTD_compressBound(size) + XR_PAGE_BYTES;
	ZSTD_outBuffer out = { xr_bytes_reserve(&part->packed, bound), bound, 0 };
	size_t result;

	if (size == 0)
		return;
	ZSTD_CCtx_setPledgedSrcSize(part->zstd, size);
	do {
		bool in_head = head.pos < head.size;

		result = ZSTD_compressStream2(part->zstd, &out, in_head ? &head : &body,
					      in_head ? ZSTD_e_continue : ZSTD_e_end);
		if (ZSTD_isError(result))
			g_error("cannot compress: %s", ZSTD_getErrorName(result));
		result |= in_head;
	} while (result);
	part->packed.size += out.pos;
}

/* Readers skip a frame that fails its checksum. So what the rest of the file depends on, which is
 * its header and the functions' names, goes in small frames of its own. */
static void pack(struct xr_part *part, const struct xr_batch *batch, enum xr_backlog backlog)
{
	static const int levels[] = {
		[XR_BACKLOG_SMALL] = 1, [XR_BACKLOG_GROWING] = 1, [XR_BACKLOG_CRITICAL] = -20
	};
	enum {
		MOST_HELPERS = 4,
		JOB_BYTES = 512 << 10,
		NAMELESS_HEAD_BYTES = 256, /* a head with little more than a clock note */
	};
	const ZSTD_inBuffer nothing = { 0 };
	size_t header_bytes = part->length ? 0 : sizeof(struct xr_log_header);
	ZSTD_inBuffer head = { batch->head.data + header_bytes, batch->head.size - header_bytes,
			       0 };
	ZSTD_inBuffer body = { batch->body.data, batch->body.size, 0 };
	unsigned helpers =
		backlog == XR_BACKLOG_SMALL ? 0 : MIN(g_get_num_processors(), MOST_HELPERS);

	part->packed.size = 0;
	ZSTD_CCtx_reset(part->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(part->zstd, ZSTD_c_compressionLevel, levels[backlog]);
	ZSTD_CCtx_setParameter(part->zstd, ZSTD_c_nbWorkers, (int)helpers);
	ZSTD_CCtx_setParameter(part->zstd, ZSTD_c_jobSize, JOB_BYTES);
	ZSTD_CCtx_setParameter(part->zstd, ZSTD_c_checksumFlag, 1);
	pack_frame(part, (ZSTD_inBuffer){ batch->head.data, header_bytes, 0 }, nothing);
	if (head.size > NAMELESS_HEAD_BYTES) {
		pack_frame(part, head, nothing);
		head = nothing;
	}
	pack_frame(part, head, body);
}

static bool write_all(int fd, const struct xr_bytes *bytes, uint64_t *offset)
{
	for (size_t done = 0; done < bytes->size;) {
		ssize_t count = pwrite(fd, bytes->data + done, bytes->size - done, (off_t)*offset);

		if (count < 0 && errno != EINTR)
			return false;
		done += (size_t)MAX(count, 0);
		*offset += (uint64_t)MAX(count, 0);
	}
	return true;
}

int xr_part_append(struct xr_part *part, const struct xr_batch *batch, enum xr_backlog backlog,
		   GError **error)
{
	uint64_t length = part->length;

	if (length == 0 && !part->is_shared && !batch->is_basic)
		part->index = xr_index_writer_new(XR_INDEX_CHUNK_BYTES);
	if (part->index) {
		xr_index_writer_add(part->index, batch->head.data, batch->head.size);
		xr_index_writer_add(part->index, batch->body.data, batch->body.size);
	}
	if (part->zstd)
		pack(part, batch, backlog);
	if (part->zstd ? !write_all(part->fd, &part->packed, &length)
		       : !write_all(part->fd, &batch->head, &length) ||
				 !write_all(part->fd, &batch->body, &length))
		return xr_fail_errno(error, "cannot write %s", part->path);
	part->length = length;
	if (part->index)
		xr_index_writer_end_write(part->index, length);
	return 0;
}

/* Puts an index that has at most `plain_bytes` before compression in part->packed. */
static bool pack_index(struct xr_part *part, uint64_t plain_bytes)
{
	const struct xr_index_pointer pointer = xr_index_pointer_to(part->length);
	g_autoptr(GBytes) block = xr_index_writer_block(part->index, plain_bytes);

	if (!block)
		return false;

	ZSTD_inBuffer rest = { g_bytes_get_data(block, NULL), g_bytes_get_size(block), 0 };

	part->packed.size = 0;
	if (part->zstd) {
		ZSTD_CCtx_setParameter(part->zstd, ZSTD_c_compressionLevel, 1);
		pack_frame(part, (ZSTD_inBuffer){ 0 }, rest);
		rest = (ZSTD_inBuffer){ &pointer, sizeof(pointer), 0 };
	}
	memcpy(xr_bytes_reserve(&part->packed, rest.size), rest.src, rest.size);
	part->packed.size += rest.size;
	return true;
}

void xr_part_append_index(struct xr_part *part)
{
	enum {
		BEST_COMPRESSION = 8
	};
	const uint64_t limit_bytes = part->length / XR_INDEX_ONE_IN;
	uint64_t plain_bytes = part->zstd ? BEST_COMPRESSION * limit_bytes : limit_bytes;
	uint64_t length = part->length;

	for (;; plain_bytes = plain_bytes * 3 / 4) {
		if (!part->index || !pack_index(part, plain_bytes))
			return;
		if (part->packed.size <= limit_bytes)
			break;
	}
	if (write_all(part->fd, &part->packed, &length))
		part->length = length;
	else if (ftruncate(part->fd, (off_t)part->length))
		xr_log("cannot cut a partial index from %s: %s", part->path, g_strerror(errno));
}

void xr_part_stamp_loss(const struct xr_part *part, uint64_t lost)
{
	uint64_t offset = offsetof(struct xr_log_header, extra);

	if (!part->zstd)
		write_all(part->fd, &(struct xr_bytes){ (uint8_t *)&lost, sizeof(lost), 0 },
			  &offset);
}

static bool is_deleted(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

bool xr_part_was_deleted(const struct xr_part *part)
{
	return is_deleted(part->fd);
}

bool xr_part_continues_file(struct xr_part *part, uint64_t most_bytes)
{
	if (part->idle_fd >= 0 && (part->length >= most_bytes || is_deleted(part->idle_fd))) {
		close(part->idle_fd);
		part->idle_fd = -1;
	}
	return part->idle_fd >= 0;
}

void xr_part_close(struct xr_part *part)
{
	g_clear_pointer(&part->index, xr_index_writer_free);
	if (part->fd >= 0 && part->is_shared)
		part->idle_fd = part->fd;
	else if (part->fd >= 0)
		close(part->fd);
	part->fd = -1;
}

static bool repair_at(int dir_fd, const char *path, uint64_t length)
{
	struct stat status;
	int fd = openat(dir_fd, path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;
	if (length == 0)
		unlinkat(dir_fd, path, 0);
	else if (fstat(fd, &status) == 0 && (uint64_t)status.st_size > length &&
		 ftruncate(fd, (off_t)length))
		xr_log("cannot cut %s back to its last whole write: %s", path, g_strerror(errno));
	close(fd);
	return true;
}

void xr_part_repair(const struct xr_part *part, const char *path, uint64_t length,
		    const struct xr_folder *folder, const struct xr_identity *identity)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *start =
		part->log_path ? g_path_get_basename(part->log_path) : stem(identity, false);
	g_autofree char *shared_start = program_in_name(identity, true);
	bool is_own = g_str_has_prefix(name, start) ||
		      (identity->family && g_str_has_prefix(name, shared_start));

	/* An earlier collector may have had another folder. */
	if (is_own && !repair_at(AT_FDCWD, path, length) && folder->fd >= 0)
		repair_at(folder->fd, name, length);
}
