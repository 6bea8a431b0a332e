/* contexts.h: reads the stack pointer from a context that the program is about to jump to. Each
 * function returns where the return address of a call would be, there. */
#ifndef XR_PRELOAD_EVENT_X86_64_CONTEXTS_H
#define XR_PRELOAD_EVENT_X86_64_CONTEXTS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

/* glibc scrambles it with the thread's pointer guard. */
static inline uintptr_t xr_jmp_buf_stack(const uintptr_t *buffer)
{
	const int stack_slot = 6;
	const int rotation = 17;
	uintptr_t guard;

	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return ((buffer[stack_slot] >> rotation | buffer[stack_slot] << (64 - rotation)) ^ guard) -
	       8;
}

/* libgcc's struct _Unwind_Context has the frame's address after those of its saved registers. We
 * cannot call _Unwind_GetCFA(), because the library links libc alone. */
static inline uintptr_t xr_unwind_context_stack(const uintptr_t *context)
{
	const int saved_registers = 18;

	return context[saved_registers] - 8;
}

static inline uintptr_t xr_ucontext_stack(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.gregs[REG_RSP] - 8;
}

/* glibc puts a thread's thread-local storage below its descriptor. */
static inline size_t xr_tls_bytes_above_descriptor(void)
{
	return 0;
}

#endif
