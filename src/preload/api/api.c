/* api.c: the library's side of <xrayd.h>. Programs that were built long ago find these by name, so
 * none may change its meaning. All but the annotations, which call vsnprintf, are safe anywhere. */
#include "preload/event/emit.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define PRINTF(first_argument) __attribute__((format(printf, 2, first_argument)))

XR_EXPORT int xrayd_v1_is_recording(void);
XR_EXPORT void xrayd_v1_frame_begin(const char *label);
XR_EXPORT void xrayd_v1_frame_end(void);
XR_EXPORT PRINTF(3) void xrayd_v1_annotate(uint32_t mask, const char *format, ...);
XR_EXPORT PRINTF(0) void xrayd_v1_vannotate(uint32_t mask, const char *format, va_list arguments);
XR_EXPORT void xrayd_v1_set_annotation_filter(uint32_t filter);
XR_EXPORT void xrayd_v1_pause(void);
XR_EXPORT void xrayd_v1_resume(void);
XR_EXPORT void xrayd_v1_snapshot(void);

enum {
	SHORT_TEXT_BYTES = 256
};

/* Relaxed: it orders nothing, and a thread may go by the old value for a moment. */
static _Atomic uint32_t annotation_filter = UINT32_MAX;
static __thread unsigned pauses __attribute__((tls_model("initial-exec")));

/* The calls below are not sleds that `xrayctl off` could switch, so they check the selection. */
static bool is_on(void)
{
	return atomic_load(&xr_config.records) &&
	       (xr_config.linked ||
		atomic_load(&xr_selection_copy.selection.policy) != XR_POLICY_OFF);
}

static bool is_recording(void)
{
	return !pauses && is_on();
}

int xrayd_v1_is_recording(void)
{
	return is_recording();
}

void xrayd_v1_frame_begin(const char *label)
{
	if (is_recording())
		xr_emit_bytes(XR_LONG_FRAME_BEGIN, 0, label, label ? strlen(label) : 0);
}

void xrayd_v1_frame_end(void)
{
	if (is_recording())
		xr_emit_bytes(XR_LONG_FRAME_END, 0, NULL, 0);
}

/* Returns the text's length. It is recorded if `room` holds as much of it as a record would. */
static PRINTF(0) size_t try_annotating(size_t room, const char *format, va_list arguments)
{
	char *text = __builtin_alloca(room + 1);
	int saved_errno = errno;
	va_list copy;

	va_copy(copy, arguments);

	int length = vsnprintf(text, room + 1, format, copy);

	va_end(copy);
	errno = saved_errno;
	/* What cannot be formatted, such as a bad wide string, still shows where it came from. */
	if (length < 0)
		xr_emit_bytes(XR_LONG_ANNOTATION, 0, format, strlen(format));
	else if (MIN((size_t)length, XR_MAX_PAYLOAD_BYTES) <= room)
		xr_emit_bytes(XR_LONG_ANNOTATION, 0, text, (size_t)length);
	return (size_t)MAX(length, 0);
}

static PRINTF(0) void annotate(uint32_t mask, const char *format, va_list arguments)
{
	if (!(mask & atomic_load_explicit(&annotation_filter, memory_order_relaxed)) || !format ||
	    !is_recording())
		return;

	/* The stack may be small, so only a long text takes much of it. */
	size_t length = try_annotating(SHORT_TEXT_BYTES, format, arguments);

	if (length > SHORT_TEXT_BYTES)
		try_annotating(XR_MAX_PAYLOAD_BYTES, format, arguments);
}

void xrayd_v1_vannotate(uint32_t mask, const char *format, va_list arguments)
{
	annotate(mask, format, arguments);
}

void xrayd_v1_annotate(uint32_t mask, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	annotate(mask, format, arguments);
	va_end(arguments);
}

void xrayd_v1_set_annotation_filter(uint32_t filter)
{
	atomic_store_explicit(&annotation_filter, filter, memory_order_relaxed);
}

/* A pause holds when tracing comes on in the middle of it. */
static void set_paused(bool paused)
{
	if (is_on()) {
		xr_emit_pause(paused);
		return;
	}
	xr_thread.paused = paused;
	atomic_signal_fence(memory_order_seq_cst);
	xr_thread.fast_generation = xr_thread.generation = XR_NO_GENERATION;
}

void xrayd_v1_pause(void)
{
	pauses++;
	/* Not by the count: a signal handler may have interrupted the outermost pause just here. */
	if (!xr_thread.paused)
		set_paused(true);
}

void xrayd_v1_resume(void)
{
	if (pauses && --pauses == 0)
		set_paused(false);
}

void xrayd_v1_snapshot(void)
{
	struct xr_header *header = xr_header();

	if (!header || !atomic_load(&xr_config.records))
		return;
	atomic_store(&header->snapshot_tid, (uint32_t)xr_sys(gettid));
	xr_session_wake_worker();
}
