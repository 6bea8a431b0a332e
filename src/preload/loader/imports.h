/* imports.h: sends a loaded object's calls of chosen library functions to stubs of ours, by
 * rewriting the slots of its global offset table (GOT). Unlike a symbol that we export, this also
 * reaches objects that were bound before we were loaded or with RTLD_DEEPBIND, and it leaves other
 * preloaded libraries' wrappers in the chain.
 *
 * A redirected slot points to a thunk, which jumps to the stub with the caller's arguments and
 * return address untouched, and with a struct xr_redirect in %r10, or in x9 on AArch64. A stub in
 * assembly goes on by jumping to its target. It must keep the register in which a PLT tells the
 * dynamic linker which slot to bind: %r11 with mold, and x16 on AArch64. A stub in C cannot see the
 * struct, and replaces the function.
 *
 * We never look a symbol up. The target is what the dynamic linker put in the slot. For a slot that
 * it binds lazily, we make the relocation point to the target field, so that it still does the
 * binding, with the object's own scope and symbol version, and stores the result there.
 *
 * The assembly files include this header too. */
#ifndef XR_PRELOAD_LOADER_IMPORTS_H
#define XR_PRELOAD_LOADER_IMPORTS_H

#define XR_REDIRECT_TARGET 0
#define XR_REDIRECT_STUB 8
#define XR_REDIRECT_DATA 16
#define XR_REDIRECT_MASK 20 /* the high half of the data */
#define XR_REDIRECT_BYTES 32
#define XR_MAX_REDIRECTS 4096
#define XR_THUNK_BYTES 16
#define XR_TESTING_THUNK_BYTES 32

#ifndef __ASSEMBLER__

#include "common/cpu.h"
#include "preload/loader/image.h"

struct xr_redirect {
	uintptr_t target; /* where the call would have gone */
	void (*stub)(void);
	uintptr_t data;	     /* from the rule */
	uintptr_t lazy_slot; /* the one slot that uses this; 0 if all with this target share it */
};

struct xr_import_rule {
	const char *name; /* of any symbol version */
	void (*stub)(void);
	uintptr_t data;
	/* Also redirect a slot from which the object may take the function's address. Code built
	 * with -fno-plt calls through those. The address then equals that in other redirected
	 * objects, but not one from dlsym() or in initialised data. */
	bool may_change_address;
	/* The first argument points to 32 bits. If they have no bit in common with the high half of
	 * `data`, the thunk jumps straight to the target. It destroys scratch registers. */
	bool tests_first;
};

/* Whether the relocation fills a GOT slot that only the PLT jumps through. */
static inline bool xr_import_is_call_only(const Elf64_Rela *relocation)
{
	return ELF64_R_TYPE(relocation->r_info) == XR_R_JUMP_SLOT;
}

/* Whether it fills a GOT slot from which the object may take the function's address. */
static inline bool xr_import_is_address(const Elf64_Rela *relocation)
{
	return ELF64_R_TYPE(relocation->r_info) == XR_R_GLOB_DAT;
}

/* Redirects the image's imports that the rules name, until they are restored. A slot that is
 * redirected already, or that holds the stub or NULL, is left alone. Other threads may be calling
 * through the slots. The caller holds the loader lock.
 *
 * Returns 0, or the last of these errors, after redirecting what it could: -EAGAIN if the dynamic
 * linker is still relocating the image, -ENOSPC if the thunks are used up, or that of mprotect. */
int xr_imports_redirect(const struct xr_image *image, const struct xr_import_rule *rules,
			size_t rule_count);

/* Undoes the image's redirections to `stub`, on the same terms. Their thunks go on working. */
void xr_imports_restore(const struct xr_image *image, void (*stub)(void));

/* What the image's slot for `name` holds, or 0 if it has none. */
uintptr_t xr_imports_target(const struct xr_image *image, const char *name);

/* Points the image's slots for `name` straight at `function`, with no thunk and no way back.
 * Returns 0, -EAGAIN as above, or the error of mprotect. */
int xr_imports_bind(const struct xr_image *image, const char *name, uintptr_t function);

#endif
#endif
