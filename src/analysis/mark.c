#include "analysis/mark.h"

#include "util/text.h"

struct xr_mark *xr_mark_new(const struct xr_marker *marker)
{
	const struct xr_event *event = marker->event;
	size_t size_bytes = MIN(event->size_bytes, XR_MARK_BYTES);
	struct xr_mark *mark = g_malloc0(sizeof(*mark) + size_bytes + 1);

	mark->kind = event->kind;
	mark->type = event->type;
	mark->time_ns = marker->time_ns;
	mark->count = MAX(event->count, event->size_bytes);
	mark->function = marker->call ? marker->call->function : NULL;
	mark->size_bytes = size_bytes;
	if (size_bytes)
		memcpy(mark->bytes, event->data, size_bytes);
	return mark;
}

const char *xr_mark_kind(const struct xr_mark *mark)
{
	static const char *const names[] = {
		[XR_EV_CUSTOM] = "event",
		[XR_EV_TYPED] = "typed_event",
		[XR_EV_FRAME_BEGIN] = "frame_begin",
		[XR_EV_FRAME_END] = "frame_end",
		[XR_EV_ANNOTATION] = "annotation",
		[XR_EV_PAUSE] = "pause",
		[XR_EV_RESUME] = "resume",
		[XR_EV_GAP] = "gap",
		[XR_EV_CLOCK_JUMP] = "clock_jump",
	};

	return names[mark->kind];
}

char *xr_mark_payload(const struct xr_mark *mark)
{
	GString *text = g_string_new(NULL);

	xr_text_append_safe(text, mark->bytes, (ssize_t)mark->size_bytes);
	if (mark->kind != XR_EV_GAP && mark->count > mark->size_bytes)
		g_string_append_printf(text, "... [cut from %s bytes]",
				       xr_format_count(mark->count).text);
	return g_string_free(text, FALSE);
}

char *xr_mark_describe(const struct xr_mark *mark)
{
	g_autofree char *payload = xr_mark_payload(mark);
	g_autofree char *kind = g_strdelimit(g_strdup(xr_mark_kind(mark)), "_", ' ');

	if (mark->kind == XR_EV_GAP)
		return g_strdup_printf("gap: %s events lost",
				       mark->count ? xr_format_count(mark->count).text : "some");
	if (mark->kind == XR_EV_TYPED)
		return g_strdup_printf("event of type %u: \"%s\"", mark->type, payload);
	return *payload ? g_strdup_printf("%s: \"%s\"", kind, payload) : g_steal_pointer(&kind);
}

const char *xr_call_state(uint32_t flags)
{
	if (flags & XR_CALL_OPEN)
		return "never returned";
	if (flags & XR_CALL_UNWOUND)
		return "unwound";
	if (flags & XR_CALL_GAP)
		return "cut by a gap";
	if (flags & XR_CALL_UNPATCHED)
		return "switched off";
	if (flags & XR_CALL_ABANDONED)
		return "never resumed";
	if (flags & XR_CALL_SUSPENDED)
		return flags & XR_CALL_RESUMED ? "resumed, suspended" : "suspended";
	if ((flags & (XR_CALL_RESUMED | XR_CALL_CLIPPED)) == XR_CALL_RESUMED)
		return "resumed";
	if (flags & XR_CALL_CLOCK_JUMP)
		return "spans a clock jump";
	if (flags & XR_CALL_CLIPPED)
		return flags & XR_CALL_REOPENED ? "open throughout" : "ends later";
	return flags & XR_CALL_REOPENED ? "begun earlier" : NULL;
}

char *xr_thread_describe(const struct xr_thread *thread)
{
	const struct xr_process *process = thread->process;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s[%u] thread %u", process->program, process->pid, thread->tid);
	if (*thread->name && !g_str_has_prefix(process->program, thread->name))
		g_string_append_printf(text, " (%s)", thread->name);
	return xr_text_safe(text->str);
}
