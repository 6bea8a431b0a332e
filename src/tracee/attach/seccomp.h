/* seccomp.h: decides whether a thread's seccomp filters could kill it for a system call that the
 * library makes. A filter that only makes a call fail is no danger. */
#ifndef XR_TRACEE_ATTACH_SECCOMP_H
#define XR_TRACEE_ATTACH_SECCOMP_H

#include <glib.h>
#include <sys/types.h>

/* The caller has stopped the thread with ptrace. Returns 0, or -EPERM with a message. */
int xr_seccomp_check(pid_t tid, GError **error);

#endif
