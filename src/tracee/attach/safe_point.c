#include "tracee/attach/safe_point.h"

#include "tracee/attach/unwinder.h"

enum {
	MAX_FRAMES = 2048, /* bounds the pause */
	/* libc's frames below main or a thread's function: two in __libc_start_main, or clone and
	 * start_thread. More mean that exit, for example, is calling the program. */
	STARTUP_FRAMES = 2,
};

static const char in_handler[] = "in a signal handler";
static const char in_callback[] = "in a callback from libc, such as an exit handler";
static const char in_allocator[] = "in the allocator";

/* The frames of a safe thread are, from the innermost: libc's, if it waits in a system call; the
 * program's; libc's startup code; and, in the main thread, _start. */
struct walk {
	const struct xr_program *program;
	const char *danger;
	unsigned frames;
	unsigned inner_libc_frames;
	unsigned outer_libc_frames;
	unsigned frames_past_libc;
};

static bool is_allocator_code(const struct xr_program *program, uint64_t pc)
{
	for (guint i = 0; i < program->allocator_code->len; i++) {
		if (xr_range_holds(g_array_index(program->allocator_code, struct xr_range, i), pc))
			return true;
	}
	return xr_range_holds(program->libc_lock_wait, pc);
}

static int visit_frame(Dwfl_Frame *frame, void *pointer)
{
	struct walk *walk = pointer;
	const struct xr_program *program = walk->program;
	bool was_interrupted;
	Dwarf_Addr pc;

	if (walk->frames == MAX_FRAMES || !dwfl_frame_pc(frame, &pc, &was_interrupted))
		return DWARF_CB_ABORT;

	bool is_in_handler = (was_interrupted && walk->frames) ||
			     xr_unwinder_is_sigreturn(program->memory_fd, pc);

	/* A return address can be past the end of its function. */
	pc -= !was_interrupted;

	Dwfl_Module *module = dwfl_addrmodule(program->dwfl, pc);

	if (is_in_handler)
		walk->danger = in_handler;
	else if (module == program->loader)
		walk->danger = "in the dynamic linker";
	else if (is_allocator_code(program, pc))
		walk->danger = in_allocator;
	else if (module == program->libc && walk->inner_libc_frames == walk->frames)
		walk->inner_libc_frames++;
	else if (module == program->libc)
		walk->outer_libc_frames++;
	else if (walk->outer_libc_frames)
		walk->frames_past_libc++;
	if (walk->outer_libc_frames > STARTUP_FRAMES || walk->frames_past_libc > 1)
		walk->danger = in_callback;
	walk->frames++;
	return walk->danger ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* An allocator that is not libc's can be inlined, or jump to a function whose name tells nothing.
 * So the stack is not enough: the thread must also be in a wait. */
static bool is_outside_own_allocator(const struct xr_program *program, enum xr_wait_kind wait)
{
	return wait != XR_WAIT_NONE && (wait != XR_WAIT_OTHER || program->knows_allocator_code);
}

const char *xr_safe_point_check(const struct xr_program *program,
				const struct xr_stopped_thread *thread)
{
	enum xr_wait_kind wait = xr_cpu_stopped_wait_kind(thread);
	struct walk walk = { .program = program };

	if (thread->signal)
		return in_handler;
	if (thread->obstacle)
		return thread->obstacle;
	if (xr_thread_is_in_rseq(thread, program->memory_fd))
		return "in a restartable sequence";

	int unfinished = dwfl_getthread_frames(program->dwfl, thread->tid, visit_frame, &walk);

	if (walk.danger)
		return walk.danger;
	if (unfinished)
		return "on a stack that is very deep or cannot be unwound";
	if (walk.inner_libc_frames && wait == XR_WAIT_NONE)
		return "busy inside libc";
	if (program->allocator && !is_outside_own_allocator(program, wait))
		return "not waiting for input, and so perhaps in the program's own allocator";
	return NULL;
}
