#include "preload/loader/linker_calls.h"

#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/imports.h"
#include "preload/loader/message.h"

#include <dlfcn.h>
#include <errno.h>

XR_HIDDEN void xr_stub_wrap(void);
XR_HIDDEN void xr_stub_precede(void);

void xr_linker_calls_watch(const struct xr_image *image, void (*before_lookup)(void *handle),
			   int (*close)(void *handle, struct xr_wrapped next))
{
	const struct xr_import_rule rules[] = {
		{ "dlsym", xr_stub_precede, (uintptr_t)before_lookup, .may_change_address = true },
		{ "dlvsym", xr_stub_precede, (uintptr_t)before_lookup, .may_change_address = true },
		{ "dlclose", xr_stub_wrap, (uintptr_t)close, .may_change_address = true },
	};

	int error = xr_imports_redirect(image, rules, sizeof(rules) / sizeof(*rules));

	/* After a failure, the next _init or the exit still finds what is left. */
	if (error && error != -EAGAIN && xr_config.started)
		xr_warn("cannot watch the calls of dlsym and dlclose in %s (%s); do not switch "
			"tracing while it closes a library that was linked with -nostartfiles",
			*image->name ? image->name : "the executable", xr_error_text(error));
}

bool xr_linker_calls_watch_unload(const struct xr_image *image, const struct xr_image *own,
				  void (*finalize)(void *handle, struct xr_wrapped next))
{
	const struct xr_import_rule rule = { "__cxa_finalize", xr_stub_wrap, (uintptr_t)finalize,
					     .may_change_address = true };
	uintptr_t target = xr_imports_target(image, rule.name);

	return target && (target == xr_image_symbol(own, rule.name) ||
			  xr_imports_redirect(image, &rule, 1) == 0);
}

int xr_linker_calls_bind_hooks(const struct xr_image *image, const struct xr_image *own)
{
	/* The exit first, so that a recorded entry has its exit. */
	int error = xr_imports_bind(image, XR_EXIT_HOOK, xr_image_symbol(own, XR_EXIT_HOOK));

	return error ? error
		     : xr_imports_bind(image, XR_ENTRY_HOOK, xr_image_symbol(own, XR_ENTRY_HOOK));
}

/* Volatile, because the compiler is told that dlsym() never calls back. */
static XR_THREAD_LOCAL void (*volatile locked_work)(uintptr_t);
static XR_THREAD_LOCAL volatile uintptr_t locked_argument;

static __attribute__((used)) void (*resolve_locked(void))(void)
{
	void (*work)(uintptr_t) = locked_work;

	locked_work = NULL;
	if (work)
		work(locked_argument);
	return xr_stub_wrap; /* never called; NULL would be an error */
}

/* glibc has no call that takes the lock. But dlsym() holds it while it resolves an ifunc. */
XR_EXPORT void xrayd_private_locked(void) __attribute__((ifunc("resolve_locked")));

void xr_linker_calls_run_locked(void (*work)(uintptr_t), uintptr_t argument)
{
	locked_argument = argument;
	locked_work = work;
	(void)dlsym(RTLD_DEFAULT, "xrayd_private_locked");
	/* No tail call: dlsym() must search our scope, and not that of our caller's caller. */
	locked_work = NULL;
}
