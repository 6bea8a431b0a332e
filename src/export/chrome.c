/* chrome.c: writes the JSON of Chrome's trace viewer, which Perfetto and speedscope also read.
 * Times count from the start of the trace, because viewers keep them in doubles, which cannot hold
 * a calendar time to the nanosecond. */
#include "analysis/value_text.h"
#include "common/units.h"
#include "export/timeline.h"
#include "util/quote.h"

enum {
	HEAD_BYTES = 128, /* an event up to its name */
};

struct chrome {
	struct xr_timeline timeline;
	struct xr_output *out;
	GArray *names;
	const struct xr_process *last_named_process;
	bool has_events;
};

/* Writes an event up to the value of its "name". The caller writes that and closes the object. */
static void begin_event(struct chrome *self, const struct xr_thread *thread, char phase,
			uint64_t time_ns)
{
	char *at = xr_output_reserve(self->out, HEAD_BYTES);

	if (self->has_events)
		*at++ = ',';
	self->has_events = true;
	at = XR_PUT_LITERAL(at, "\n{\"ph\":\"");
	*at++ = phase;
	at = xr_put_decimal(XR_PUT_LITERAL(at, "\",\"pid\":"), thread->process->pid);
	at = xr_put_decimal(XR_PUT_LITERAL(at, ",\"tid\":"), thread->tid);
	at = xr_put_decimal(XR_PUT_LITERAL(at, ",\"ts\":"), time_ns / XR_NS_PER_US);
	at = xr_put_digits(XR_PUT_LITERAL(at, "."), time_ns, 3);
	self->out->at = XR_PUT_LITERAL(at, ",\"name\":");
}

/* A fact about one call, such as its argument, is written as an instant event inside it. It cannot
 * go in "args": speedscope makes those part of the name, and needs them equal at both ends. */
static void write_instant(struct chrome *self, const struct xr_thread *thread, uint64_t time_ns,
			  const char *category, const char *text)
{
	begin_event(self, thread, 'i', time_ns);
	xr_output_printf(self->out, "\"%s\",\"cat\":\"%s\",\"s\":\"t\"}", text, category);
}

static void write_begin_or_end(struct chrome *self, const struct xr_thread *thread, char phase,
			       uint64_t time_ns, const struct xr_function *function)
{
	begin_event(self, thread, phase, time_ns);
	xr_cached_text_write(xr_cached_name(self->names, function, xr_quote_json), self->out);
	xr_output_write(self->out, "}", 1);
}

static void write_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	write_begin_or_end(data, thread, 'B', call->start_ns, call->function);
	if (call->flags & XR_CALL_ARGUMENT) {
		g_autofree char *text = g_strdup_printf("arg=%" G_GUINT64_FORMAT, call->argument);

		write_instant(data, thread, call->start_ns, "argument", text);
	}
}

static void write_values(struct chrome *self, const struct xr_thread *thread,
			 const struct xr_call *call)
{
	json_object *object = json_object_new_object();

	xr_values_add_json(call->values, object);

	g_autofree char *text = xr_values_describe(call->values);
	g_autofree char *name = xr_quote_json(text), *args = xr_json_line(object);

	json_object_put(object);
	begin_event(self, thread, 'i', call->end_ns);
	xr_output_printf(self->out, "%s,\"cat\":\"values\",\"s\":\"t\",\"args\":%s}", name, args);
}

static void write_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	if (call->flags & XR_CALL_VALUES)
		write_values(data, thread, call);
	if (call->flags & XR_CALL_PARTIAL)
		write_instant(data, thread, call->end_ns, "state", xr_call_state(call->flags));
	write_begin_or_end(data, thread, 'E', call->end_ns, call->function);
}

static void write_span(void *data, const struct xr_thread *thread, const struct xr_span *span)
{
	static const char *const phases[] = {
		[XR_SPAN_INSTANT] = "i", [XR_SPAN_GAP] = "BE", [XR_SPAN_FRAME] = "be"
	};
	struct chrome *self = data;
	g_autofree char *name = xr_quote_json(span->name);

	for (unsigned edge = 0; phases[span->kind][edge]; edge++) {
		begin_event(self, thread, phases[span->kind][edge],
			    edge ? span->end_ns : span->start_ns);
		xr_output_printf(self->out, "%s,\"cat\":\"%s\"", name, span->category);
		if (span->kind == XR_SPAN_INSTANT)
			xr_output_text(self->out, ",\"s\":\"t\"");
		if (span->kind == XR_SPAN_FRAME)
			xr_output_printf(self->out, ",\"id2\":{\"local\":\"%#x\"}",
					 thread->index + 1);
		if (span->state)
			xr_output_printf(self->out, ",\"args\":{\"state\":\"%s\"}", span->state);
		xr_output_text(self->out, "}");
	}
}

static void write_name(struct chrome *self, const struct xr_thread *thread, const char *key,
		       const char *name)
{
	g_autofree char *quoted = xr_quote_json(name);

	begin_event(self, thread, 'M', 0);
	xr_output_printf(self->out, "\"%s\",\"args\":{\"name\":%s}}", key, quoted);
}

static void end_thread(void *data, const struct xr_thread *thread)
{
	struct chrome *self = data;

	if (self->last_named_process != thread->process)
		write_name(self, thread, "process_name", thread->process->program);
	self->last_named_process = thread->process;
	if (*thread->name)
		write_name(self, thread, "thread_name", thread->name);
}

bool xr_export_chrome(const struct xr_export *export, GError **error)
{
	g_autoptr(GArray) names = xr_text_cache_new();
	struct chrome self = { { write_entry, write_exit, write_span, .thread_end = end_thread },
			       export->out,
			       .names = names };

	xr_output_text(export->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	if (!xr_timeline_read(&self.timeline, export, error))
		return false;
	xr_output_text(export->out, "\n]}\n");
	return true;
}
