/* calls.h: rebuilds calls from a trace's entry and exit events, for every command that reads
 * traces. The calls are properly nested, whatever the events are: every `enter` gets its `exit`,
 * innermost first, and a thread's time goes back only after a gap. Threads are interleaved, as in
 * events.h. The whole selection applies.
 *
 * - A tail call ends its caller, so the callee is the caller's next sibling. If the callee is not
 *   traced, its time goes to the caller's caller. Long silences after a function's tail calls are
 *   summed in its after_tail_ns.
 * - A note from the collector ends the calls that an exception or longjmp left (XR_CALL_UNWOUND).
 *   In a log without such notes, they end with the exit of a function that is deeper in the stack,
 *   and until then later calls nest under them.
 * - A call on a fiber comes in slices, one for each time that it ran. Every slice has an `enter`
 * and an `exit`, and is XR_CALL_PARTIAL. xr_call_is_timed() finds the whole call's duration.
 * - Where the moment of an unwinding or a switch is not known, the time since the thread's previous
 *   event goes to the call that was running, and to its function's uncertain_ns.
 * - An exit from a function that is not in the stack ends nothing, and goes to `stray_exit`.
 * - A gap ends every open call, at the thread's last event before it.
 *
 * In a log with an index, a pass reads only what the time window and the visitor need (chunks.h).
 */
#ifndef XR_TRACE_CALLS_H
#define XR_TRACE_CALLS_H

#include "common/waits.h"
#include "trace/call.h"

bool xr_calls_read(struct xr_trace *trace, const struct xr_call_visitor *visitor, void *data,
		   GError **error);

#endif
