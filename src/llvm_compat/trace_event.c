/* trace_event.c: converts a trace to Chrome's trace JSON, in the layout that llvm-xray writes. */
#include "common/units.h"
#include "llvm_compat/convert.h"
#include "trace/calls.h"
#include "util/errors.h"
#include "util/quote.h"
#include "util/stream.h"
#include "util/text.h"
#include "util/trie.h"

#include <errno.h>
#include <unistd.h>

enum {
	LINE_BYTES = 192, /* an event without its name */
	US_DIGITS = 6,
	MOST_FRAMES = 250000,  /* that are remembered; a forgotten stack gets another entry */
	TABLE_BYTES = 4 << 20, /* of the table's text that stays in memory */
};

/* An entry of the "stackFrames" table: one distinct stack. */
struct stack_frame {
	struct xr_node node;
	const char *name; /* as a JSON string */
	uint32_t id;
	uint32_t open_calls;
};

/* In the events that this file passes around, `id` is that of a stack_frame, and `data` is a copy
 * of the pointer to its name. */
struct json_writer {
	const struct xr_conversion *conversion;
	struct xr_trie *frames;
	unsigned full_frames; /* at this many, those with no open call are forgotten */
	uint32_t ids;
	GString *table; /* the end of the text of "stackFrames" */
	int table_fd;	/* a temporary file with the rest of it, or -1 */
	GError *error;
	GStringChunk *names;
	struct xr_sorter *sorter;
	bool stop;
	bool has_pids;
	unsigned decimals;
	uint64_t steps_per_second; /* a step is the last decimal of a timestamp */
	uint64_t rate;
	uint64_t written;
	uint64_t dropped;
};

static const char *quoted_name(struct json_writer *self, const struct xr_function *function)
{
	g_autofree char *name = xr_conversion_name(self->conversion, function);
	g_autofree char *quoted = xr_quote_json(name);

	return g_string_chunk_insert_const(self->names, quoted);
}

/* Uses integers, because a double cannot hold a calendar time to the nanosecond. */
static char *put_microseconds(const struct json_writer *self, char *at, uint64_t ticks)
{
	uint64_t steps =
		(uint64_t)(((unsigned __int128)(ticks % self->rate) * self->steps_per_second +
			    self->rate / 2) /
			   self->rate);
	bool carry = steps == self->steps_per_second;
	uint64_t seconds = ticks / self->rate + carry;
	uint64_t us = carry ? 0 : self->decimals == 3 ? steps / 1000 : steps / 10000;

	at = seconds ? xr_put_digits(xr_put_decimal(at, seconds), us, US_DIGITS)
		     : xr_put_decimal(at, us);
	*at++ = '.';
	return xr_put_digits(at, steps, self->decimals);
}

static bool write_event(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct json_writer *self = data;
	struct xr_output *out = self->conversion->out;
	char *at = xr_output_reserve(out, LINE_BYTES);
	const char *name;

	memcpy(&name, event->data, sizeof(name));
	if (self->written++)
		*at++ = ',';
	out->at = XR_PUT_LITERAL(at, "\n    { \"name\" : ");
	xr_output_text(out, name);
	at = XR_PUT_LITERAL(xr_output_reserve(out, LINE_BYTES), ", \"ph\" : \"");
	*at++ = event->kind == XR_EV_ENTER ? 'B' : 'E';
	at = xr_put_decimal(XR_PUT_LITERAL(at, "\", \"tid\" : \""), thread->tid);
	at = xr_put_decimal(XR_PUT_LITERAL(at, "\", \"pid\" : \""),
			    self->has_pids || thread->process->pid ? thread->process->pid : 1);
	at = put_microseconds(self, XR_PUT_LITERAL(at, "\", \"ts\" : \""), event->tsc);
	at = xr_put_decimal(XR_PUT_LITERAL(at, "\", \"sf\" : \""), event->id);
	out->at = XR_PUT_LITERAL(at, "\" }");
	return !out->failed;
}

static void take(struct json_writer *self, struct xr_thread *thread, const struct xr_call *call,
		 enum xr_event_kind kind, uint64_t time)
{
	const struct stack_frame *frame = (const struct stack_frame *)call->user;
	struct xr_event event = { kind, .id = frame->id, .tsc = time,
				  .data = (const uint8_t *)&frame->name,
				  .size_bytes = sizeof(frame->name) };

	self->stop |= !(self->sorter ? xr_sorter_add(self->sorter, thread, &event)
				     : write_event(self, thread, &event));
}

static void add_to_table(struct json_writer *self, struct stack_frame *frame)
{
	frame->name = quoted_name(self, frame->node.key);
	frame->id = self->ids++;
	g_string_append_printf(self->table, "%s\n    \"%u\" : { \"name\" : %s",
			       frame->id ? "," : "", frame->id, frame->name);
	if (frame->node.depth > 1)
		g_string_append_printf(self->table, ", \"parent\": \"%u\"",
				       ((const struct stack_frame *)frame->node.parent)->id);
	g_string_append(self->table, " }");
	if (self->table->len < TABLE_BYTES || self->error)
		return;
	if (self->table_fd < 0)
		self->table_fd = xr_spool_open(&self->error);
	self->stop |= self->table_fd < 0 || !xr_spool_write(self->table_fd, self->table->str,
							    self->table->len, &self->error);
	g_string_truncate(self->table, 0);
}

static void forget_frames(struct json_writer *self)
{
	const GPtrArray *nodes = self->frames->nodes;
	g_autofree bool *kept = g_new(bool, nodes->len);

	for (unsigned i = 0; i < nodes->len; i++)
		kept[i] = !i || ((const struct stack_frame *)nodes->pdata[i])->open_calls;
	xr_trie_retain(self->frames, kept);
	self->full_frames = MAX(MOST_FRAMES, 2 * nodes->len);
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct json_writer *self = data;
	const struct xr_call *parent = xr_call_parent(call);
	struct stack_frame *frame = xr_trie_child(
		self->frames, parent ? (struct xr_node *)parent->user : self->frames->root,
		call->function);

	if (!frame->name)
		add_to_table(self, frame);
	frame->open_calls++;
	call->user = (uintptr_t)frame;
	if (self->frames->nodes->len > self->full_frames)
		forget_frames(self);
	take(self, thread, call, XR_EV_ENTER, call->start_ns);
}

/* A call that was still open at the end gets no exit, so viewers mark it as unfinished. */
static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	((struct stack_frame *)call->user)->open_calls--;
	if (!(call->flags & XR_CALL_OPEN))
		take(data, thread, call, XR_EV_EXIT, call->end_ns);
}

static void take_marker(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_marker *marker)
{
	((struct json_writer *)data)->dropped += !xr_event_is_bookkeeping(marker->event);
}

static bool write_frames(const struct json_writer *self, GError **error)
{
	struct xr_output *out = self->conversion->out;
	g_autofree char *bytes = g_malloc(TABLE_BYTES);
	ssize_t got = 0;

	if (self->error)
		return XR_FAIL(error, "%s", self->error->message);
	xr_output_text(out, "\n  ],\n  \"displayTimeUnit\": \"ns\",\n  \"stackFrames\": {");
	for (off_t at = 0;
	     self->table_fd >= 0 && (got = pread(self->table_fd, bytes, TABLE_BYTES, at)) > 0;
	     at += got)
		xr_output_write(out, bytes, (size_t)got);
	if (got < 0)
		return XR_FAIL(error, "cannot read a temporary file back: %s", g_strerror(errno));
	xr_output_text(out, self->table->str);
	xr_output_text(out, "\n  }\n}\n");
	return true;
}

bool xr_convert_to_trace_event(struct xr_writer writer, GError **error)
{
	struct xr_trace *trace = writer.conversion->trace;
	g_autoptr(GStringChunk) names = g_string_chunk_new(LINE_BYTES);
	g_autoptr(GString) table = g_string_new(NULL);
	bool has_pids = writer.header.version >= 3;
	struct json_writer self = {
		writer.conversion,
		xr_trie_new(sizeof(struct stack_frame)),
		.full_frames = MOST_FRAMES,
		.table = table,
		.table_fd = -1,
		.names = names,
		.has_pids = has_pids,
		.decimals = has_pids ? 4 : 3,
		.steps_per_second = has_pids ? 10 * XR_NS_PER_S : XR_NS_PER_S,
		.rate = trace->units_per_second ? trace->units_per_second : XR_NS_PER_S,
	};
	const struct xr_call_visitor visitor = { take_entry, take_exit, .marker = take_marker,
						 .stop = &self.stop };
	bool good = !writer.conversion->sort || xr_sorter_new_if_needed(trace, &self.sorter, error);

	if (good)
		xr_output_text(writer.conversion->out, "{\n  \"traceEvents\": [");
	good = good && xr_calls_read(trace, &visitor, &self, error);
	good = xr_sorter_finish(self.sorter, good, write_event, &self, error);
	good = good && write_frames(&self, error);
	if (self.dropped)
		xr_trace_warn(trace,
			      g_strdup_printf("trace_event holds calls only, so %s other events "
					      "were left out; 'xrayctl export' keeps them",
					      xr_format_count(self.dropped).text));
	if (self.table_fd >= 0)
		close(self.table_fd);
	g_clear_error(&self.error);
	xr_trie_free(self.frames);
	return good;
}
