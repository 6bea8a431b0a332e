/* jumps.h: records when the program leaves calls without returning from them. The stack pointers of
 * later events show which calls those were, but not when it happened. loader/jump_imports.h sends
 * the program's calls of longjmp() and its like here first. Safe where emit.h is. */
#ifndef XR_PRELOAD_EVENT_JUMPS_H
#define XR_PRELOAD_EVENT_JUMPS_H

#include <stdint.h>

/* What the program is about to call. */
enum xr_jump_call {
	XR_CALLS_SET_IP, /* as every language's unwinding does before a cleanup or a catch */
	XR_CALLS_BEGIN_CATCH,
	XR_CALLS_LONGJMP,
	XR_CALLS_SETCONTEXT,
	XR_CALLS_SWAPCONTEXT,
	XR_CALLS_JUMP_FCONTEXT, /* Boost.Context's */
	XR_CALLS_SIGALTSTACK,
	XR_CALLS_PTHREAD_CANCEL, /* or pthread_exit() */
};

/* Gets that call's first two arguments, and the address of its return address. */
void xr_on_jump(const void *first, const void *second, enum xr_jump_call call, uintptr_t stack);

/* The destructor of xr_config.exit_key. */
void xr_on_thread_exit(void *unused);

#endif
