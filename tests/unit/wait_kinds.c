#include "suite.h"

#include "tracee/attach/thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

enum {
	INTERRUPTED = -512 /* the kernel's ERESTARTSYS */
};

static enum xr_wait_kind stopped_in(long number, long second_argument, long result)
{
	return xr_cpu_stopped_wait_kind(
		&(struct xr_stopped_thread){ .registers = { .orig_rax = (uint64_t)number,
							    .rsi = (uint64_t)second_argument,
							    .rax = (uint64_t)result } });
}

START_TEST(a_call_that_has_blocked_is_a_wait)
{
	ck_assert_int_eq(stopped_in(SYS_futex, FUTEX_WAIT_PRIVATE, INTERRUPTED), XR_WAIT_OTHER);
	ck_assert_int_eq(stopped_in(SYS_read, 0, INTERRUPTED), XR_WAIT_READ);
}
END_TEST

/* fork() wakes the waiters of one arena while it still holds the locks of the others. */
START_TEST(a_call_that_an_allocator_makes_without_blocking_is_none)
{
	ck_assert_int_eq(stopped_in(SYS_futex, FUTEX_WAKE_PRIVATE, 1), XR_WAIT_NONE);
	ck_assert_int_eq(stopped_in(SYS_futex, FUTEX_WAIT_PRIVATE, -EAGAIN), XR_WAIT_NONE);
	ck_assert_int_eq(stopped_in(SYS_read, 0, 1), XR_WAIT_NONE);
}
END_TEST

START_TEST(an_event_loop_that_never_blocks_still_waits)
{
	ck_assert_int_eq(stopped_in(SYS_epoll_wait, 0, 1), XR_WAIT_EVENT);
}
END_TEST

XR_SUITE(wait_kinds, a_call_that_has_blocked_is_a_wait,
	 a_call_that_an_allocator_makes_without_blocking_is_none,
	 an_event_loop_that_never_blocks_still_waits)
