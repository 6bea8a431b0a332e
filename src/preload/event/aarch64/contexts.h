/* contexts.h: reads the stack pointer from a context that the program is about to jump to. Each
 * function returns it less 8, as common/ring.h records it for a call from there. */
#ifndef XR_PRELOAD_EVENT_AARCH64_CONTEXTS_H
#define XR_PRELOAD_EVENT_AARCH64_CONTEXTS_H

#include "preload/event/aarch64/cpu.h"

#include <stdint.h>
#include <ucontext.h>

enum {
	XR_JMP_BUF_STACK_SLOT = 13
};

static inline uintptr_t xr_jmp_buf_stack(const uintptr_t *buffer)
{
	return (buffer[XR_JMP_BUF_STACK_SLOT] ^ xr_cpu.pointer_guard) - 8;
}

/* libgcc's struct _Unwind_Context has the frame's address after those of its saved registers. We
 * cannot call _Unwind_GetCFA(), because the library links libc alone. */
static inline uintptr_t xr_unwind_context_stack(const uintptr_t *context)
{
	const int saved_registers = 98;

	return context[saved_registers] - 8;
}

static inline uintptr_t xr_ucontext_stack(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.sp - 8;
}

/* How much of the program's thread-local storage glibc puts above a thread's descriptor. */
static inline size_t xr_tls_bytes_above_descriptor(void)
{
	return xr_cpu.static_tls_bytes;
}

#endif
