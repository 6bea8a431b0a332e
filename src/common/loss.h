/* loss.h: the reasons for which events can be lost, and what the user can do about each. Whoever
 * loses an event first sets the reason's bit in the segment's `loss_causes`. The worker puts the
 * messages in the trace and in its log. */
#ifndef XR_COMMON_LOSS_H
#define XR_COMMON_LOSS_H

#include <stdint.h>

enum xr_loss_cause {
	XR_LOSS_NO_SPACE = 1,
	XR_LOSS_NO_ADDRESSES = 2,
	XR_LOSS_THREADS = 4,
	XR_LOSS_STALLED = 8,
	XR_LOSS_OVERWRITTEN = 16,
	XR_LOSS_NO_SEGMENT = 32,
	XR_LOSS_WORKER_DIED = 64,

	XR_LOSS_ALL = 127,
	/* In flight mode these are what the user asked for. */
	XR_LOSS_BY_DESIGN = XR_LOSS_STALLED | XR_LOSS_OVERWRITTEN,
};

/* Describes one of the causes, and clears its bit. Returns NULL when none is left. */
static inline const char *xr_loss_next_message(uint32_t *causes)
{
	static const char *const messages[] = {
		"the buffer cannot grow: No space left on device in XRAYD_DIR; enlarge that file "
		"system, or set XRAYD_DIR to a larger one",
		"the buffer cannot grow: the process may map no more memory; raise its limits, or "
		"set buffer= so that all is mapped at the start",
		"there are more threads than the buffer has blocks, and the rest record nothing; "
		"set buffer= to 32K a thread, or leave it out so that it grows with the threads",
		"the collector freed no block for a second, so the program overwrote events; see "
		"whether it is stopped or cannot write, or raise buffer=",
		"the program outran its collector, and overwrote events; raise buffer=, set a "
		"budget=, or set when_full=wait",
		"for a while the process could not make its segment; free space in XRAYD_DIR, or "
		"raise its limit on open files",
		"a collector was killed, or failed to write, while min_duration held back the "
		"entries of open calls; stop collectors with SIGTERM",
	};
	_Static_assert((1U << sizeof(messages) / sizeof(messages[0])) - 1 == XR_LOSS_ALL, "");

	if (!(*causes & XR_LOSS_ALL))
		return 0;

	const char *message = messages[__builtin_ctz(*causes)];

	*causes &= *causes - 1;
	return message;
}

#endif
