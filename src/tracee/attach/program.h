/* program.h: reads the executable and the libraries of a process that we are about to attach to. It
 * finds the parts of glibc that the stub calls, a place for the stub, and the allocator. It never
 * stops the process. */
#ifndef XR_TRACEE_ATTACH_PROGRAM_H
#define XR_TRACEE_ATTACH_PROGRAM_H

#include "tracee/attach/cpu.h"

#include <elfutils/libdwfl.h>
#include <glib.h>

struct xr_range {
	uint64_t start;
	uint64_t size;
};

struct xr_program {
	uint32_t pid;
	int memory_fd; /* stops working if the process calls exec */
	Dwfl *dwfl;
	GArray *mappings;
	Dwfl_Module *executable;
	Dwfl_Module *libc;
	Dwfl_Module *loader;
	bool has_library; /* ours */

	struct xr_stub_imports imports;
	uint64_t stub_address;
	struct xr_range libc_lock_wait; /* where libc waits for its own locks, such as malloc's */

	/* If malloc is not libc's: the module that defines it, and the code that may belong to the
	 * allocator, as struct xr_range. That code is unknown if the executable is stripped. */
	Dwfl_Module *allocator;
	GArray *allocator_code;
	bool knows_allocator_code;
};

/* Returns 0, or -errno with a message that says why we cannot attach. -ENODATA means that there are
 * no sleds. Call xr_program_close() even if it fails. */
int xr_program_open(struct xr_program *program, uint32_t pid, GError **error);
void xr_program_close(struct xr_program *program);

/* Follows the libraries that the process has loaded and unloaded since. Reads their unwind tables
 * now, so that no thread has to wait for that. */
int xr_program_refresh(struct xr_program *program);

/* Whether some thread holds one of the two locks that dlopen takes. */
bool xr_program_is_loading(const struct xr_program *program);

static inline bool xr_range_holds(struct xr_range range, uint64_t address)
{
	return address - range.start < range.size;
}

#endif
