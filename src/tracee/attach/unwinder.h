/* unwinder.h: what libdw needs on each processor to unwind a stopped thread. */
#ifndef XR_TRACEE_ATTACH_UNWINDER_H
#define XR_TRACEE_ATTACH_UNWINDER_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

/* Lets `dwfl` read the threads that we stop. It keeps the pointer to the descriptor of the
 * process's memory. `tid` is any live thread. Returns 0 if it can. */
int xr_unwinder_open(Dwfl *dwfl, int *memory_fd, pid_t tid);

/* Whether `pc` is in the code that signal handlers return to, if libdw cannot tell that itself. */
bool xr_unwinder_is_sigreturn(int memory_fd, uint64_t pc);

#endif
