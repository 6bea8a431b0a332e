#include "preload/api/llvm/recorder.h"

#include "common/fdr.h"
#include "common/rendezvous.h"
#include "preload/api/llvm/flags.h"
#include "preload/api/llvm/linked.h"
#include "preload/event/state.h"
#include "preload/loader/message.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The lock for the variables below. It holds the pid of the process that took it, so that a forked
 * child does not find it held by a thread that exists only in the parent. */
static _Atomic long lock_pid;
static int saved_errno;
static int saved_cancel_state;

static enum xr_mode open_mode; /* 0 while no log is open */
static bool is_transient;
static enum xr_llvm_log_state fdr_state;
static bool fdr_is_written;

/* The log file, mapped from finalize to flush. Its readers call the program's code, so they do not
 * take the lock. Sequentially consistent: a flush sees the reader, or the reader sees no file. */
static const uint8_t *_Atomic fdr_data;
static _Atomic size_t fdr_bytes; /* stored first */
static _Atomic unsigned fdr_readers;

static bool try_lock(void)
{
	long pid = xr_sys(getpid);

	if (atomic_exchange(&lock_pid, pid) == pid)
		return false;
	saved_errno = errno;
	/* A thread that was cancelled in here would never release the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state);
	return true;
}

/* Returns `status`. */
static int unlock(int status)
{
	int cancel_state = saved_cancel_state;

	errno = saved_errno;
	atomic_store(&lock_pid, 0);
	pthread_setcancelstate(cancel_state, NULL);
	return status;
}

static bool map_file(const char *path)
{
	long fd = xr_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	long size = fd < 0 ? fd : xr_sys(lseek, fd, 0, SEEK_END);
	long data = size < 0 ? size : xr_sys(mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (fd >= 0)
		xr_sys(close, fd);
	if (data < 0) {
		xr_say("cannot read %s back: %s", path, xr_error_text((int)data));
		return false;
	}
	atomic_store(&fdr_bytes, (size_t)size);
	atomic_store(&fdr_data, (const uint8_t *)data);
	return true;
}

static void close_log(void)
{
	const char *path;
	bool is_written = xr_linked_log_close(&path);

	if (open_mode == XR_MODE_FLIGHT) {
		fdr_is_written = is_written && (!path || map_file(path) || !is_transient);
		fdr_state = XR_LLVM_FINALIZED;
	}
	if (path && is_transient)
		xr_sys(unlinkat, AT_FDCWD, path, 0);
	else if (path && xr_flags_runtime()->numbers[XR_FLAG_VERBOSITY])
		xr_say("the log is in %s", path);
	open_mode = 0;
}

static bool open_log(enum xr_mode mode, const char *config, size_t config_bytes)
{
	bool is_fdr = mode == XR_MODE_FLIGHT;
	struct xr_flags flags = *xr_flags_runtime();
	const uint64_t *numbers = flags.numbers;

	if (!xr_flags_read(&flags, is_fdr ? XR_FLAGS_FDR : XR_FLAGS_BASIC, config, config_bytes))
		return false;

	struct xr_log_request request = {
		.mode = mode,
		.max_depth = is_fdr ? 0 : (uint32_t)numbers[XR_FLAG_MAX_DEPTH],
		.min_duration_ns =
			XR_NS_PER_US *
			numbers[is_fdr ? XR_FLAG_FDR_THRESHOLD_US : XR_FLAG_BASIC_THRESHOLD_US],
		.is_transient = numbers[XR_FLAG_NO_FILE] != 0,
	};

	if (request.is_transient)
		snprintf(request.prefix, sizeof(request.prefix), "%s/xrayd-log.",
			 xr_rendezvous_dir());
	else
		snprintf(request.prefix, sizeof(request.prefix), "%s%.200s.", flags.file_base,
			 program_invocation_short_name);
	if (open_mode)
		close_log();
	if (!xr_linked_log_open(&request, numbers[XR_FLAG_BUFFER_BYTES] * numbers[XR_FLAG_BUFFERS]))
		return false;
	open_mode = mode;
	is_transient = request.is_transient;
	__xray_set_handler(xr_handler_ring);
	__xray_set_handler_arg1(xr_handler_ring);
	__xray_set_customevent_handler(xr_handler_ring);
	__xray_set_typedevent_handler(xr_handler_ring);
	return true;
}

struct xr_llvm_buffer xr_recorder_iterator(struct xr_llvm_buffer previous)
{
	return previous;
}

/* Returns the size of the buffer at offset `at`, or 0 after the last one. The first buffer is the
 * file's header, and each later one is a block with its extents record. */
static size_t buffer_bytes_at(const uint8_t *file, size_t file_bytes, size_t at)
{
	uint64_t size = sizeof(struct xr_log_header);

	if (file_bytes - at < XR_FDR_METADATA_BYTES)
		return 0;
	if (at) {
		memcpy(&size, file + at + 1, sizeof(size));
		size += XR_FDR_METADATA_BYTES;
	}
	return size <= file_bytes - at ? size : 0;
}

void xr_recorder_process(const char *mode, void (*process)(const char *, struct xr_llvm_buffer))
{
	atomic_fetch_add(&fdr_readers, 1);

	const uint8_t *file = atomic_load(&fdr_data);
	size_t file_bytes = atomic_load(&fdr_bytes);

	/* Otherwise the size may be that of a later file. */
	if (file && file == atomic_load(&fdr_data)) {
		for (size_t at = 0, size; (size = buffer_bytes_at(file, file_bytes, at));
		     at += size)
			process(mode, (struct xr_llvm_buffer){ file + at, size });
	}
	atomic_fetch_sub(&fdr_readers, 1);
}

static enum xr_llvm_log_state init_fdr(size_t unused_bytes, size_t unused_count, void *config,
				       size_t config_bytes)
{
	(void)unused_bytes;
	(void)unused_count;
	if (!config)
		return XR_LLVM_UNINITIALIZED;
	if (!try_lock())
		return XR_LLVM_INITIALIZING;
	if (fdr_state == XR_LLVM_UNINITIALIZED && open_log(XR_MODE_FLIGHT, config, config_bytes)) {
		fdr_state = XR_LLVM_INITIALIZED;
		__xray_log_set_buffer_iterator(xr_recorder_iterator);
	}
	return unlock(fdr_state);
}

static enum xr_llvm_log_state finalize_fdr(void)
{
	if (!try_lock())
		return XR_LLVM_FINALIZING;
	if (open_mode == XR_MODE_FLIGHT)
		close_log();
	return unlock(fdr_state);
}

/* Finalizing has written the file, since the program may ask for its buffers before it flushes. */
static enum xr_llvm_flush flush_fdr(void)
{
	if (!try_lock())
		return XR_LLVM_FLUSHING;
	if (fdr_state != XR_LLVM_FINALIZED)
		return unlock(XR_LLVM_NOT_FLUSHING);

	const uint8_t *file = atomic_exchange(&fdr_data, NULL);

	/* If it has a reader, the file is left mapped: waiting for the reader could deadlock. */
	if (file && !atomic_load(&fdr_readers))
		xr_sys(munmap, file, atomic_load(&fdr_bytes));
	fdr_state = XR_LLVM_UNINITIALIZED;
	return unlock(fdr_is_written ? XR_LLVM_FLUSHED : XR_LLVM_NOT_FLUSHING);
}

static enum xr_llvm_log_state init_basic(size_t unused_bytes, size_t unused_count, void *config,
					 size_t config_bytes)
{
	(void)unused_bytes;
	(void)unused_count;
	if (!try_lock())
		return XR_LLVM_INITIALIZING;

	bool is_open = open_mode == XR_MODE_BASIC || open_log(XR_MODE_BASIC, config, config_bytes);

	return unlock(is_open ? XR_LLVM_INITIALIZED : XR_LLVM_UNINITIALIZED);
}

static enum xr_llvm_log_state finalize_basic(void)
{
	if (!try_lock())
		return XR_LLVM_FINALIZING;
	if (open_mode == XR_MODE_BASIC)
		close_log();
	return unlock(XR_LLVM_FINALIZED);
}

static enum xr_llvm_flush flush_basic(void)
{
	if (!try_lock())
		return XR_LLVM_FLUSHING;
	return unlock(xr_linked_log_flush() ? XR_LLVM_FLUSHED : XR_LLVM_NOT_FLUSHING);
}

const struct xr_llvm_log xr_recorder_fdr = { init_fdr, finalize_fdr, xr_handler_ring, flush_fdr };
const struct xr_llvm_log xr_recorder_basic = { init_basic, finalize_basic, xr_handler_ring,
					       flush_basic };
