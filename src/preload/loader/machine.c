#include "preload/loader/machine.h"

#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/image.h"
#include "preload/loader/message.h"
#include "preload/loader/probe.h"

#include <fcntl.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

/* glibc has registered an rseq area for each thread since 2.35. */
extern const ptrdiff_t __rseq_offset __attribute__((weak, visibility("default")));
extern const unsigned int __rseq_size __attribute__((weak, visibility("default")));

/* Stands in for glibc's area if there is none. Until a thread registers it, which it does only
 * with rseq=own, its cpu_id tells the thread that it has no rseq. */
static XR_THREAD_LOCAL struct rseq own_rseq = { .cpu_id = (uint32_t)RSEQ_CPU_ID_UNINITIALIZED };

size_t xr_read_text(const char *path, char *text, size_t size)
{
	long fd = xr_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	long length = fd < 0 ? 0 : xr_sys(read, fd, text, size - 1);

	if (fd >= 0)
		xr_sys(close, fd);
	length = length < 0 ? 0 : length;
	text[length] = '\0';
	return (size_t)length;
}

static bool tsc_is_invariant(void)
{
	char source[16];

	xr_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
		     sizeof(source));
	return xr_probe_counter(source);
}

static int clock_by_syscall(clockid_t clock, struct timespec *now)
{
	return (int)xr_sys(clock_gettime, clock, now);
}

uint32_t xr_machine_probe(const struct xr_options *options)
{
	uint32_t flags = 0;

	if (&__rseq_size && __rseq_size) {
		xr_config.rseq_offset = __rseq_offset;
	} else {
		xr_config.rseq_offset = (char *)&own_rseq - (char *)__builtin_thread_pointer();
		xr_config.owns_rseq = options->own_rseq;
		flags |= options->own_rseq ? 0 : XR_SEGMENT_NO_RSEQ;
	}
	xr_probe_cpu();
	if (options->clock == XR_CLOCK_IS_MONOTONIC || (!options->clock && !tsc_is_invariant())) {
		/* The program may have wrapped libc's clock_gettime(). */
		void *vdso = xr_vdso_function(xr_vdso_clock_name);

		xr_config.clock_gettime =
			vdso ? (int (*)(clockid_t, struct timespec *))vdso : clock_by_syscall;
		flags |= XR_SEGMENT_MONOTONIC;
	}
	return flags;
}

bool xr_machine_prepare_memory(void)
{
	const int no_such_advice = -1;
	struct utsname kernel = { 0 };

	if (xr_sys(madvise, &xr_process, sizeof(xr_process), no_such_advice) == 0) {
		xr_say("not tracing: madvise() is ignored here, as it is by qemu-user, so a forked "
		       "child would write to its parent's buffer");
		return false;
	}

	long error = xr_sys(madvise, &xr_process, sizeof(xr_process), MADV_WIPEONFORK);

	if (!error)
		error = xr_session_reserve(&xr_process, sizeof(xr_process));
	if (!error)
		return true;
	xr_sys(uname, &kernel);
	if (strverscmp(kernel.release, "5.14") < 0)
		xr_say("not tracing: it needs Linux 5.14 or later, and this kernel or sandbox says "
		       "that it is %s (madvise: %s)",
		       kernel.release, xr_error_text((int)error));
	else
		xr_say("not tracing: madvise() fails with MADV_WIPEONFORK or MADV_POPULATE_WRITE "
		       "(%s); a sandbox or an emulator may refuse them",
		       xr_error_text((int)error));
	return false;
}
