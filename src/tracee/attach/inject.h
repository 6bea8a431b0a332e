/* inject.h: has a stopped thread run the stub (cpu.h), and puts the thread back as it was. Each
 * step leaves the thread able to finish alone, in case we are killed before the next. */
#ifndef XR_TRACEE_ATTACH_INJECT_H
#define XR_TRACEE_ATTACH_INJECT_H

#include "tracee/attach/program.h"
#include "tracee/attach/request.h"
#include "tracee/attach/thread.h"

/* The thread is at a safe point, and the caller releases it afterwards. Returns 0, or:
 *	-EBUSY, if another thread kept the loader's lock;
 *	-EAGAIN, if the stack has no room;
 *	-EINPROGRESS, if the thread is left to finish alone, as when the process gets SIGSTOP;
 *	another -errno, with a message. */
int xr_inject(const struct xr_program *program, struct xr_stopped_thread *thread,
	      const char *library, const struct xr_attach_request *request, GError **error);

#endif
