#include "tracee/patch_lock.h"

#include "common/units.h"
#include "util/errors.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static timer_t timer;
static struct robust_list_head robust_list = { .list = { &robust_list.list } };

void xr_patcher_extend(unsigned timeout_ms)
{
	const struct itimerspec timeout = {
		.it_value = { timeout_ms / 1000, timeout_ms % 1000 * (long)XR_NS_PER_MS }
	};

	timer_settime(timer, 0, &timeout, NULL);
}

int xr_patcher_lock(const struct xr_view *view, unsigned patience_ms, GError **error)
{
	/* SIGKILL ends even a process that is stopped, or frozen with its whole cgroup. */
	struct sigevent timeout = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };

	robust_list.list_op_pending = (struct robust_list *)&view->header->patch_lock;
	if (timer_create(CLOCK_MONOTONIC, &timeout, &timer) ||
	    syscall(SYS_set_robust_list, &robust_list, sizeof(robust_list)))
		return xr_fail_errno(error, "cannot set up a patcher for process %u", view->pid);
	for (unsigned waited_ms = 0; waited_ms <= patience_ms; waited_ms++) {
		xr_patcher_extend(XR_PATCHER_STALL_MS);
		if (xr_patch_lock_try(&view->header->patch_lock, (uint32_t)gettid()))
			return 0;
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	return xr_fail(error, EBUSY,
		       "cannot patch process %u: it is patching itself, or another xrayctl is; try "
		       "again",
		       view->pid);
}
