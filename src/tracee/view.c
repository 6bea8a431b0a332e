#include "tracee/view.h"

#include "util/errors.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	/* Threads reuse the first drained block, so a worker that keeps up reads no others. */
	MAPPED_BLOCKS = 1024,
};

static struct {
	void *start;
	size_t size_bytes;
} guarded;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if ((uintptr_t)info->si_addr - (uintptr_t)guarded.start >= guarded.size_bytes ||
	    mmap(guarded.start, guarded.size_bytes, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
		signal(number, SIG_DFL);
}

static int read_identity(int fd, struct xr_identity *identity, GError **error)
{
	struct stat status;

	if (fstat(fd, &status))
		return xr_fail_errno(error, "cannot read the segment");

	ssize_t size = pread(fd, identity, sizeof(*identity), 0);

	if (size < 0)
		return xr_fail_errno(error, "cannot read the segment");
	if (size < (ssize_t)offsetof(struct xr_identity, flags) ||
	    identity->magic != XR_SEGMENT_MAGIC)
		return xr_fail(error, EBADMSG, "the segment is damaged: it has no header");
	if (identity->version != XR_SEGMENT_VERSION)
		return xr_fail(error, EPROTO,
			       "the segment is of version %u, and this xrayd reads version %d; "
			       "use the xrayd that came with the program's library",
			       identity->version, XR_SEGMENT_VERSION);
	if (size != sizeof(*identity) || status.st_size > XR_MAX_BUFFER_BYTES ||
	    identity->buffer_bytes < XR_MIN_BUFFER_BYTES ||
	    identity->buffer_bytes > (uint64_t)status.st_size ||
	    identity->growth_bytes != (uint64_t)status.st_size - identity->buffer_bytes)
		return xr_fail(error, EBADMSG,
			       "the segment is damaged: it is truncated, or its size is wrong");
	identity->program[sizeof(identity->program) - 1] = '\0';
	identity->command[sizeof(identity->command) - 1] = '\0';
	identity->cwd[sizeof(identity->cwd) - 1] = '\0';
	identity->options[sizeof(identity->options) - 1] = '\0';
	return 0;
}

int xr_view_open(struct xr_view *view, int fd, GError **error)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	*view = (struct xr_view){ .fd = fd };

	int result = read_identity(fd, &view->identity, error);

	if (result)
		return result;

	const uint64_t buffer_bytes = view->identity.buffer_bytes;
	const uint64_t growth_bytes = view->identity.growth_bytes;
	size_t size =
		MIN(buffer_bytes + growth_bytes, xr_data_offset(buffer_bytes, growth_bytes) +
							 (size_t)MAPPED_BLOCKS * XR_BLOCK_BYTES);
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return xr_fail_errno(error, "cannot map the segment");
	xr_segment_lay_out(&view->segment, base, buffer_bytes, growth_bytes);
	view->mapped_bytes = size;
	view->header = base;
	view->pid = view->identity.pid;
	guarded.start = base;
	guarded.size_bytes = size;
	sigaction(SIGBUS, &action, NULL);
	xr_options_init(&view->options);
	xr_options_parse(&view->options, view->identity.options, NULL);
	return 0;
}

void xr_view_close(struct xr_view *view)
{
	guarded.size_bytes = 0;
	if (view->header)
		munmap(view->header, view->mapped_bytes);
	view->header = NULL;
}

bool xr_view_is_intact(const struct xr_view *view)
{
	const volatile struct xr_identity *identity = &view->header->identity;

	return identity->magic == XR_SEGMENT_MAGIC && identity->key == view->identity.key &&
	       atomic_load(&view->header->blocks_used) <= view->segment.block_count;
}

uint32_t xr_view_blocks(const struct xr_view *view)
{
	/* Acquire: those blocks have pages. Pairs with take_new() in the library. */
	uint32_t used = atomic_load_explicit(&view->header->blocks_used, memory_order_acquire);

	return MIN(used, view->segment.block_count);
}

uint32_t xr_view_room(const struct xr_view *view)
{
	uint32_t used = xr_view_blocks(view);

	return MAX(used, view->segment.base_blocks);
}

uint32_t xr_view_copy_block(const struct xr_view *view, uint32_t index, void *copy, uint32_t size)
{
	/* For a few events, a system call costs less than the page fault of a first touch. */
	if (index < MAPPED_BLOCKS && size > XR_PAGE_BYTES) {
		memcpy(copy, xr_block_data(&view->segment, index), size);
		return size;
	}

	off_t data_offset = view->segment.data - (uint8_t *)view->header;
	ssize_t copied = pread(view->fd, copy, size, data_offset + (off_t)index * XR_BLOCK_BYTES);

	return (uint32_t)MAX(copied, 0);
}

struct xr_commit xr_view_commit(const struct xr_view *view)
{
	enum {
		TRIES = 100
	};
	struct xr_commit commit;

	/* The worker fills the other slot, so this one is whole unless it has committed since. */
	for (int i = 0; i < TRIES; i++) {
		uint64_t commits = atomic_load(&view->header->commits);

		commit = view->header->commit[commits % 2];
		atomic_thread_fence(memory_order_acquire);
		if (commits == atomic_load(&view->header->commits))
			break;
	}
	commit.releases = MIN(commit.releases, XR_COMMIT_BLOCKS);
	return commit;
}

static void wake_all(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

void xr_view_wake_worker(const struct xr_view *view)
{
	atomic_fetch_add(&view->header->wakeup, 1);
	wake_all(&view->header->wakeup);
}

void xr_futex_wait(_Atomic uint32_t *word, uint32_t expected, unsigned timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };

	syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout);
}

void xr_futex_post(_Atomic uint32_t *word, uint32_t value)
{
	atomic_store_explicit(word, value, memory_order_release);
	wake_all(word);
}
