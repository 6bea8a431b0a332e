/* linker_calls.h: learns of the loads and unloads that an object does not announce by itself.
 *
 * An object normally calls our __gmon_start__ and __cxa_finalize (see modules.h). One that was
 * linked with -nostartfiles calls neither. One in another namespace (dlmopen) cannot see ours. One
 * opened with RTLD_DEEPBIND, or loaded before us, calls libc's __cxa_finalize. So we redirect the
 * program's calls of dlsym(), which nearly always precedes the use of a new object, of dlclose(),
 * and of another's __cxa_finalize(). The caller of these functions holds the loader lock. */
#ifndef XR_PRELOAD_LOADER_LINKER_CALLS_H
#define XR_PRELOAD_LOADER_LINKER_CALLS_H

#include "preload/loader/image.h"

/* A function that one of ours is called in place of. It may be a PLT entry that is not bound yet.
 */
struct xr_wrapped {
	uintptr_t address;
	uintptr_t plt_register; /* which that entry needs: see imports.h */
};

/* Calls the function, and returns its result if it has one. The caller needs no lock. */
int xr_wrapped_call(void *argument, struct xr_wrapped function);

/* Makes the image call `before_lookup` with the handle of each dlsym() and dlvsym(), and `close` in
 * place of dlclose(), which it gets as `next`. */
void xr_linker_calls_watch(const struct xr_image *image, void (*before_lookup)(void *handle),
			   int (*close)(void *handle, struct xr_wrapped next));

/* Makes the image call `finalize` in place of its __cxa_finalize(), which that gets as `next`,
 * unless it is bound to the one in `own`. Returns false if it will call neither. */
bool xr_linker_calls_watch_unload(const struct xr_image *image, const struct xr_image *own,
				  void (*finalize)(void *handle, struct xr_wrapped next));

/* Binds the image's -finstrument-functions hooks to those in `own`. Returns 0 or -errno. */
int xr_linker_calls_bind_hooks(const struct xr_image *image, const struct xr_image *own);

/* Calls `work` while it holds the dynamic linker's lock, as that does when it runs an _init. So no
 * other thread is part of the way through a load or an unload. It clears dlerror(). The caller must
 * not hold the loader lock. */
void xr_linker_calls_run_locked(void (*work)(uintptr_t), uintptr_t argument);

#endif
