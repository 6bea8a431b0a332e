#include "tracee/attach/cpu.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum xr_wait_kind xr_cpu_wait_kind(long number, const uint64_t arguments[4])
{
	switch (number) {
#ifdef SYS_epoll_wait /* newer processors have only the successors of these */
	case SYS_epoll_wait:
	case SYS_pause:
	case SYS_poll:
	case SYS_select:
#endif
	case SYS_accept:
	case SYS_accept4:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_mq_timedreceive:
	case SYS_msgrcv:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_wait4:
	case SYS_waitid:
		return XR_WAIT_EVENT;
	case SYS_io_uring_enter:
		return arguments[1] ? XR_WAIT_NONE : XR_WAIT_EVENT; /* if it submits nothing */
	case SYS_recvfrom:
		return arguments[3] & MSG_WAITALL ? XR_WAIT_NONE : XR_WAIT_EVENT;
	case SYS_recvmsg:
		return arguments[2] & MSG_WAITALL ? XR_WAIT_NONE : XR_WAIT_EVENT;
	case SYS_read:
	case SYS_readv:
		return XR_WAIT_READ;
	case SYS_futex:
		return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? XR_WAIT_COND
										 : XR_WAIT_OTHER;
	case SYS_clock_nanosleep:
	case SYS_nanosleep:
	case SYS_restart_syscall:
		return XR_WAIT_OTHER;
	default:
		return XR_WAIT_NONE;
	}
}
