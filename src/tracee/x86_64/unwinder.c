#include "tracee/attach/unwinder.h"

#include <glib.h>

int xr_unwinder_open(Dwfl *dwfl, int *memory_fd G_GNUC_UNUSED, pid_t tid)
{
	return dwfl_linux_proc_attach(dwfl, tid, true);
}

/* glibc's unwind table marks that code as a signal frame. */
bool xr_unwinder_is_sigreturn(int memory_fd G_GNUC_UNUSED, uint64_t pc G_GNUC_UNUSED)
{
	return false;
}
