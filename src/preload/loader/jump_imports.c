#include "preload/loader/jump_imports.h"

#include "preload/event/jumps.h"
#include "preload/event/state.h"
#include "preload/loader/imports.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	MOST_MAIN_STACK_BYTES = 128 << 20, /* the kernel leaves at least this much room for it */
	KEYS_WITHOUT_MALLOC = 32,	   /* glibc's pthread_setspecific() allocates for others */
};

/* Calls xr_on_jump(), and then the import. */
void xr_jump_stub(void);

static const struct xr_import_rule rules[] = {
	{ "_Unwind_SetIP", xr_jump_stub, XR_CALLS_SET_IP, .may_change_address = true },
	{ "__cxa_begin_catch", xr_jump_stub, XR_CALLS_BEGIN_CATCH,
	  .may_change_address = true }, /* for other unwinders */
	{ "longjmp", xr_jump_stub, XR_CALLS_LONGJMP, .may_change_address = true },
	{ "_longjmp", xr_jump_stub, XR_CALLS_LONGJMP, .may_change_address = true },
	{ "siglongjmp", xr_jump_stub, XR_CALLS_LONGJMP, .may_change_address = true },
	{ "__longjmp_chk", xr_jump_stub, XR_CALLS_LONGJMP, .may_change_address = true },
	{ "setcontext", xr_jump_stub, XR_CALLS_SETCONTEXT, .may_change_address = true },
	{ "swapcontext", xr_jump_stub, XR_CALLS_SWAPCONTEXT, .may_change_address = true },
	{ "jump_fcontext", xr_jump_stub, XR_CALLS_JUMP_FCONTEXT, .may_change_address = true },
	{ "ontop_fcontext", xr_jump_stub, XR_CALLS_JUMP_FCONTEXT, .may_change_address = true },
	{ "sigaltstack", xr_jump_stub, XR_CALLS_SIGALTSTACK, .may_change_address = true },
	{ "pthread_cancel", xr_jump_stub, XR_CALLS_PTHREAD_CANCEL, .may_change_address = true },
	{ "pthread_exit", xr_jump_stub, XR_CALLS_PTHREAD_CANCEL, .may_change_address = true },
};

void xr_jump_imports_init(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	pthread_key_t spare, key;

	getrlimit(RLIMIT_STACK, &limit);

	/* The kernel puts these random bytes above the main thread's first frame. */
	uintptr_t top = getauxval(AT_RANDOM);
	uint64_t size_bytes = MIN(limit.rlim_cur, MOST_MAIN_STACK_BYTES);

	xr_config.main_stack = xr_sp_range(top - size_bytes, size_bytes);
	/* Leave key 0 alone: a careless program reads that one before it has created its own. */
	if (pthread_key_create(&spare, NULL))
		return;
	if (pthread_key_create(&key, xr_on_thread_exit) == 0 && key < KEYS_WITHOUT_MALLOC)
		xr_config.exit_key = key + 1;
	pthread_key_delete(spare);
}

bool xr_jump_imports_redirect(const struct xr_image *image)
{
	return xr_imports_redirect(image, rules, sizeof(rules) / sizeof(*rules)) != -EAGAIN;
}
