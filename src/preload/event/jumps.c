#include "preload/event/jumps.h"

#include "preload/event/contexts.h"
#include "preload/event/emit.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <signal.h>

/* Jumps with no traced call between them must not fill the buffer, least of all when tracing is
 * off. Fibers may well switch many times inside one traced call, so switches get the higher limit.
 */
enum {
	MOST_JUMPS_IN_A_ROW = 1 << 10,
	MOST_SWITCHES_IN_A_ROW = 1 << 16,
	MOST_FIBER_BYTES = 1 << 20,
};

/* Relaxed: the cancelled thread learns of the cancellation after this is set. */
static _Atomic bool cancels_threads;

static uint64_t cursor_of(const struct xr_thread_state *thread)
{
	const struct xr_block *block = *(struct xr_block *const volatile *)&thread->block;

	return block ? atomic_load_explicit(&block->cursor, memory_order_relaxed) : 0;
}

/* A forked child has its parent's variables, but not the segment that they point to. */
static bool has_block(const struct xr_thread_state *thread)
{
	return thread->block &&
	       thread->first_generation ==
		       atomic_load_explicit(&xr_process.first_generation, memory_order_relaxed);
}

static void record(enum xr_long_kind kind, uint32_t target, uintptr_t stack, uint32_t most_in_a_row)
{
	struct xr_thread_state *thread = &xr_thread;

	if (!has_block(thread))
		return;
	if (cursor_of(thread) != thread->cursor_after_jump)
		thread->jumps_in_a_row = 0;
	if (thread->jumps_in_a_row >= most_in_a_row)
		return;
	/* Tell the collector that it no longer knows which stack the thread is on. */
	if (++thread->jumps_in_a_row == MOST_SWITCHES_IN_A_ROW) {
		kind = XR_LONG_SWITCH;
		target = 0;
	}
	xr_emit(xr_long_word(kind, 0), target, NULL, xr_sp(stack));
	thread->cursor_after_jump = cursor_of(thread);
}

/* Fibers are also built on longjmp() and setcontext(). Those leave the thread's own stack. */
static void record_jump(uintptr_t target, uintptr_t stack)
{
	const struct xr_sp_range own = xr_thread.label.own_stack;
	bool is_local = xr_sp(target) - own.low < own.size && xr_sp(stack) - own.low < own.size;

	record(XR_LONG_JUMP, xr_sp(target), stack,
	       is_local ? MOST_JUMPS_IN_A_ROW : MOST_SWITCHES_IN_A_ROW);
}

/* The context is private to the unwinder. If that is not libgcc's, what we read is not the stack
 * pointer of an outer frame, and is ignored. */
static void record_landing(const void *context, uintptr_t stack)
{
	const struct xr_sp_range own = xr_thread.label.own_stack;
	uintptr_t target = xr_unwind_context_stack(context);
	uint32_t room = own.low + own.size - xr_sp(stack);
	uint64_t most_bytes = room <= own.size ? (uint64_t)room << XR_SP_SHIFT : MOST_FIBER_BYTES;

	if (target % 16 == 8 && target - stack < most_bytes)
		record(XR_LONG_JUMP, xr_sp(target), 0, MOST_JUMPS_IN_A_ROW);
}

/* Asks the kernel, which reads a signal set before it refuses an invalid `how`. */
static bool is_readable(const void *word)
{
	return xr_sys(rt_sigprocmask, -1, word, 0, sizeof(uint64_t)) != -EFAULT;
}

/* It is never forgotten, because the collector may not have read the handlers' events yet. */
static void note_signal_stack(const stack_t *stack)
{
	struct xr_thread_state *thread = &xr_thread;

	if (!stack || !is_readable(&stack->ss_sp) || !is_readable(&stack->ss_size) ||
	    stack->ss_flags & SS_DISABLE)
		return;
	thread->label.signal_stack = xr_sp_range((uintptr_t)stack->ss_sp, stack->ss_size);

	struct xr_block *block = thread->block;

	if (block && has_block(thread))
		block->label.signal_stack = thread->label.signal_stack;
}

void xr_on_jump(const void *first, const void *second, enum xr_jump_call call, uintptr_t stack)
{
	switch (call) {
	case XR_CALLS_SET_IP:
		record_landing(first, stack);
		break;
	case XR_CALLS_BEGIN_CATCH:
		record(XR_LONG_JUMP, xr_sp(stack), 0, MOST_JUMPS_IN_A_ROW);
		break;
	case XR_CALLS_LONGJMP:
		record_jump(xr_jmp_buf_stack(first), stack);
		break;
	case XR_CALLS_SETCONTEXT:
		record_jump(xr_ucontext_stack(first), stack);
		break;
	case XR_CALLS_SWAPCONTEXT:
		record(XR_LONG_SWITCH, xr_sp(xr_ucontext_stack(second)), stack,
		       MOST_SWITCHES_IN_A_ROW);
		break;
	case XR_CALLS_JUMP_FCONTEXT: /* such a context is the stack pointer itself */
		record(XR_LONG_SWITCH, xr_sp((uintptr_t)first), stack, MOST_SWITCHES_IN_A_ROW);
		break;
	case XR_CALLS_SIGALTSTACK:
		note_signal_stack(first);
		break;
	case XR_CALLS_PTHREAD_CANCEL:
		atomic_store_explicit(&cancels_threads, true, memory_order_relaxed);
		break;
	}
}

/* libc unwinds a cancelled thread without calling any import, and no event need follow. So this
 * records a jump to the top of its stack. */
void xr_on_thread_exit(void *unused)
{
	const struct xr_sp_range own = xr_thread.label.own_stack;

	(void)unused;
	if (atomic_load_explicit(&cancels_threads, memory_order_relaxed))
		record(XR_LONG_JUMP, own.low + own.size - 1, 0, MOST_SWITCHES_IN_A_ROW);
}
