#include "preload/event/session.h"

#include "common/rendezvous.h"
#include "patcher/lock.h"
#include "preload/event/relatives.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>

enum {
	RETRY_MS = 200,
	MOST_BLOCKS_WITH_NO_WORKER = 128,
};

/* A forked child pays a page fault for each page that it touches, which is much of what tracing it
 * costs. So this file keeps its data close together, and does not store what is already there. */

/* Not on the stack, which may be tiny. Only the attaching thread uses them. The temporary path
 * follows the final one. */
static char *const final_path = xr_process.segment_paths;

/* The lock file or run file of the collector that was running at startup, or "". */
static char collector_path[PATH_MAX + XR_NAME_BYTES];

/* The key of the first segment of this process or its ancestors. */
static uint64_t family;

static uint64_t new_generation(void)
{
	return atomic_fetch_add_explicit(&xr_config.last_generation, 1, memory_order_relaxed) + 1;
}

uint64_t xr_session_init_process(void)
{
	uint64_t first = atomic_load(&xr_process.first_generation);

	if (first)
		return first;

	/* Threads that race here all store the same pid, and agree on the first generation. */
	uint64_t fresh = new_generation();
	uint64_t unset = 0;

	if (!xr_process.pid)
		xr_process.pid = (uint32_t)xr_sys(getpid);
	atomic_compare_exchange_strong(&xr_process.generation, &unset, fresh);
	return atomic_compare_exchange_strong(&xr_process.first_generation, &first, fresh) ? fresh
											   : first;
}

void xr_session_next_generation(void)
{
	atomic_store(&xr_process.generation, new_generation());
}

static char *put_text(char *out, const char *text)
{
	while ((*out = *text++))
		out++;
	return out;
}

static char *put_number(char *out, uint64_t number, unsigned base, int least_digits)
{
	int digits = 1;

	for (uint64_t rest = number / base; rest || digits < least_digits; rest /= base)
		digits++;
	for (int i = digits; i--; number /= base)
		out[i] = "0123456789abcdef"[number % base];
	return out + digits;
}

/* Sets final_path, and returns the temporary path. */
static const char *name_segment(uint64_t key)
{
	char *out = put_text(put_text(final_path, xr_config.dir), "/xrayd.");

	out = put_text(put_number(out, xr_process.pid, 10, 1), ".");
	out = put_text(put_number(out, xr_config.collector, 16, 16), ".");
	out = put_text(put_number(out, key, 16, 16), XR_SEGMENT_SUFFIX) + 1;
	put_text(put_text(out, final_path), XR_TEMPORARY_SUFFIX);
	return out;
}

void xr_session_set_collector_file(const char *name)
{
	put_text(put_text(put_text(collector_path, xr_config.dir), "/"), name);
}

/* Returns 0 if the collector has ended, or is outside our PID namespace. We ask for each segment,
 * because xrayd may have been restarted since our parent asked. */
static long find_collector_pid(void)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = XR_LOCK_PID, .l_len = 1 };

	if (!collector_path[0])
		return xr_config.collector_pid;

	long fd = xr_sys(openat, AT_FDCWD, collector_path,
			 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return 0;
	xr_sys(fcntl, fd, F_GETLK, &lock);
	xr_sys(close, fd);
	return lock.l_pid;
}

/* Under Yama, this lets the collector and its descendants patch us and unwind our stacks. */
static void admit_collector(void)
{
	long pid = find_collector_pid();

	if (pid > 0) /* -1 would admit everybody */
		xr_sys(prctl, PR_SET_PTRACER, pid);
}

int xr_session_reserve(void *start, size_t size)
{
	size_t skew = (uintptr_t)start % xr_page_bytes();
	long error = xr_sys(madvise, (char *)start - skew, size + skew, MADV_POPULATE_WRITE);

	return error == -EFAULT ? -ENOSPC : (int)error;
}

/* Growing a file past RLIMIT_FSIZE would raise SIGXFSZ, and the program may have lowered it. */
static bool may_create(uint64_t size)
{
	struct rlimit limit = { 0 };

	return xr_sys(getrlimit, RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

/* Once a program has forked many children, each further one does without a worker until it wakes
 * one: see collector/supervisor/families.h. Not so if it records waits, for which a worker must
 * watch it while it runs, or if it opens logs of its own. */
static void join_family(const struct xr_segment *segment)
{
	uint32_t most_blocks = segment->base_blocks / 4 < MOST_BLOCKS_WITH_NO_WORKER
				       ? segment->base_blocks / 4
				       : MOST_BLOCKS_WITH_NO_WORKER;

	if (xr_config.linked || !xr_wait_set_is_empty(&xr_selection_copy.selection.waits) ||
	    !xr_relatives_count_child())
		return;
	segment->header->identity.family = family;
	/* Relaxed: nobody else sees the file until it is renamed, and no thread uses it before. */
	atomic_store_explicit(&xr_process.first_block_is_short, true, memory_order_relaxed);
	atomic_store_explicit(&segment->header->wake_at_sequence, most_blocks + 2,
			      memory_order_relaxed);
}

static int init_header(struct xr_segment *segment, uint64_t key)
{
	struct xr_header *header = segment->header;
	const struct xr_patch_selection *selection = &xr_selection_copy.selection;
	size_t muted_bytes = selection->muted * sizeof(uint32_t);
	/* Read before the module table. Pairs with xr_module_entry_lock() and its unlock. */
	bool is_locked = atomic_load(&xr_process.holds_patch_lock);
	/* Acquire: whole entries. Pairs with the store in xr_module_entry_add(). */
	uint32_t module_bytes = atomic_load_explicit(&xr_config.module_bytes, memory_order_acquire);
	int error = xr_session_reserve(header, XR_HEADER_BYTES + module_bytes);

	if (!error && muted_bytes)
		error = xr_session_reserve(segment->muted, muted_bytes);
	if (error)
		return error;
	if (xr_selection_copy.magic != XR_SEGMENT_MAGIC)
		xr_selection_copy.magic = XR_SEGMENT_MAGIC;
	xr_copy(&header->identity, &xr_config.identity, sizeof(header->identity));
	xr_copy(&header->selection[selection->number % 2], selection, sizeof(*selection));
	xr_copy(segment->muted, xr_selection_copy.muted, muted_bytes);
	xr_copy(segment->modules, xr_config.modules, module_bytes);
	xr_copy(&header->log, &xr_config.log, sizeof(header->log));
	if (xr_process.pid != xr_config.identity.pid)
		header->identity.flags |= XR_SEGMENT_FORKED;
	header->identity.growth_bytes = segment->size_bytes - header->identity.buffer_bytes;
	header->identity.key = key;
	header->identity.pid = xr_process.pid;
	header->identity.ppid = (uint32_t)xr_sys(getppid);
	header->identity.start_ns = xr_sys_clock_ns(CLOCK_REALTIME);
	header->identity.start_tsc = xr_now();
	/* Relaxed: nobody else sees the file until it is renamed. */
	atomic_store_explicit(&header->module_bytes, module_bytes, memory_order_relaxed);
	atomic_store_explicit(&header->selection_number, selection->number, memory_order_relaxed);
	if (is_locked)
		xr_patch_lock_try(&header->patch_lock, XR_PATCH_LOCK_PROGRAM);
	atomic_store_explicit(&header->log_epoch, xr_config.log_epoch, memory_order_relaxed);
	atomic_store_explicit(&header->wake_at_sequence, UINT64_MAX, memory_order_relaxed);
	if (!family)
		family = key;
	if (header->identity.flags & XR_SEGMENT_FORKED)
		join_family(segment);
	return 0;
}

static int map_and_publish(long fd, uint64_t key, const char *temporary_path)
{
	struct xr_segment *segment = &xr_process.segment;
	uint64_t buffer_bytes = xr_config.identity.buffer_bytes;
	uint64_t growth_bytes = xr_config.identity.growth_bytes;
	struct flock lock = { .l_type = F_WRLCK, .l_start = XR_LOCK_OWNER, .l_len = 1 };
	long error = xr_sys(fcntl, fd, F_OFD_SETLK, &lock);

	if (!error)
		error = xr_sys(fchmod, fd, 0600);
	if (!error && !may_create(buffer_bytes + growth_bytes)) {
		growth_bytes = 0;
		error = may_create(buffer_bytes) ? 0 : -EFBIG;
	}
	if (!error)
		error = xr_sys(ftruncate, fd, buffer_bytes + growth_bytes);
	if (error)
		return (int)error;

	size_t size = xr_segment_base_bytes(buffer_bytes, growth_bytes);
	long base = xr_sys(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base < 0)
		return (int)base;
	xr_segment_lay_out(segment, (void *)base, buffer_bytes, growth_bytes);
	error = xr_sys(madvise, base, size, MADV_DONTFORK);
	/* A core dump would allocate a page for every hole in the file. */
	xr_sys(madvise, base, size, MADV_DONTDUMP);
	if (!error)
		error = init_header(segment, key);
	if (!error)
		error = xr_sys_rename(temporary_path, final_path);
	if (error) {
		xr_sys(munmap, base, size);
		segment->size_bytes = 0;
	}
	return (int)error;
}

static int create(void)
{
	uint64_t key = 0;
	long error = xr_sys(getrandom, &key, sizeof(key), GRND_INSECURE);

	if (error < 0)
		return (int)error;
	admit_collector();

	const char *temporary_path = name_segment(key);
	long fd = xr_sys(openat, AT_FDCWD, temporary_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			 0600);

	if (fd < 0)
		return (int)fd;
	error = map_and_publish(fd, key, temporary_path);
	if (error)
		xr_sys_unlink(temporary_path);
	xr_sys(close, fd);
	return (int)error;
}

static bool is_temporary(int error)
{
	return error == -ENOSPC || error == -EDQUOT || error == -ENOMEM || error == -EMFILE ||
	       error == -ENFILE;
}

static bool attach_once(void)
{
	xr_relatives_init();

	int error = create();

	if (error) {
		xr_process.error = error;
		xr_process.retry_ns = is_temporary(error) ? xr_sys_clock_ns(CLOCK_MONOTONIC) +
								    RETRY_MS * XR_NS_PER_MS
							  : 0;
	}
	/* Release, at least: the segment, or the error. Pairs with xr_header() and the load below.
	 */
	atomic_store(&xr_process.attachment, error ? XR_FAILED : XR_ATTACHED);
	xr_sys_wake(&xr_process.attachment);
	return !error;
}

static const char *describe_relatives_loss(int error)
{
#define LOSS "the lost events include those of a forked process that cannot make a segment: "
	switch (error) {
	case -ENOENT:
	case -ENOTDIR:
		return LOSS "it cannot see " XR_DIR_VARIABLE "; bind-mount that in its jail";
	case -EACCES:
	case -EPERM:
	case -EROFS:
		return LOSS "it may not write to " XR_DIR_VARIABLE "; allow its user to";
	case -ENOSPC:
	case -EDQUOT:
		return LOSS XR_DIR_VARIABLE " is full; enlarge that file system";
	case -EMFILE:
	case -ENFILE:
		return LOSS "it has no descriptor left; raise its limit on open files";
	default:
		return LOSS "if it exits, it says why on its standard error";
	}
#undef LOSS
}

void xr_session_count_loss(void)
{
	/* Relaxed: only the sum matters. */
	atomic_fetch_add_explicit(&xr_process.dropped, 1, memory_order_relaxed);
	if (xr_process.pid != xr_config.identity.pid)
		xr_relatives_count_loss(xr_process.pid, xr_process.error);
}

void xr_session_report_losses(void)
{
	static _Atomic uint32_t warned_in_pid;
	struct xr_header *header = xr_process.segment.header;
	uint32_t pid = xr_process.pid;
	int error = 0;
	uint64_t events = xr_relatives_take_losses(&pid, &error);

	/* A child's own count is in the shared one. Relaxed: only the sum matters. */
	if (xr_process.pid == xr_config.identity.pid &&
	    atomic_load_explicit(&xr_process.dropped, memory_order_relaxed))
		events += atomic_exchange_explicit(&xr_process.dropped, 0, memory_order_relaxed);
	if (events && pid == xr_process.pid)
		xr_session_blame(XR_LOSS_NO_SEGMENT);
	if (events)
		atomic_fetch_add_explicit(&header->dropped, events, memory_order_relaxed);
	if (pid != xr_process.pid &&
	    atomic_exchange(&warned_in_pid, xr_process.pid) != xr_process.pid)
		xr_session_warn(describe_relatives_loss(error));
}

bool xr_session_attach(void)
{
	for (;;) {
		uint32_t state = atomic_load(&xr_process.attachment);

		if (state == XR_ATTACHED) {
			xr_session_report_losses();
			return true;
		}
		if (state == XR_FAILED && (!xr_process.retry_ns ||
					   xr_sys_clock_ns(CLOCK_MONOTONIC) < xr_process.retry_ns))
			return false;
		if (state == XR_ATTACHING)
			xr_sys_wait(&xr_process.attachment, XR_ATTACHING, RETRY_MS);
		else if (atomic_compare_exchange_strong(&xr_process.attachment, &state,
							XR_ATTACHING) &&
			 !attach_once())
			return false;
	}
}

void xr_session_warn(const char *message)
{
	struct xr_header *header = xr_header();
	size_t length = 0;

	if (!header)
		return;
	for (; message[length] && length + 1 < sizeof(header->warning); length++)
		header->warning[length] = message[length];
	header->warning[length] = '\0';
	/* Release: the text. Pairs with relay_warning() in the collector. */
	atomic_fetch_add_explicit(&header->warnings, 1, memory_order_release);
	xr_session_wake_worker();
}

void xr_session_blame(enum xr_loss_cause cause)
{
	_Atomic uint32_t *causes = &xr_process.segment.header->loss_causes;

	/* The fence orders the bit before the caller's later stores, from which the worker learns
	 * of the loss. Pairs with the fence in xr_drain_loss_causes(). */
	if (!(atomic_load_explicit(causes, memory_order_relaxed) & cause))
		atomic_fetch_or_explicit(causes, cause, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
}

void xr_session_wake_worker(void)
{
	struct xr_header *header = xr_process.segment.header;

	/* Release, at least: the request that the worker is woken for. Pairs with the load in the
	 * worker. */
	atomic_fetch_add(&header->wakeup, 1);
	xr_sys_wake(&header->wakeup);
}

uint32_t xr_session_ask_flush(void)
{
	uint32_t number = atomic_fetch_add(&xr_process.segment.header->flushes_asked, 1) + 1;

	xr_session_wake_worker();
	return number;
}
