/* binary_writer.c: converts a trace to a basic log or an FDR log. */
#include "format/basic_record.h"
#include "llvm_compat/convert.h"
#include "util/errors.h"
#include "util/text.h"

enum {
	BLOCK_BYTES = 64 << 10, /* a block ends with the record that passes this */
};

struct basic_writer {
	struct xr_writer writer;
	uint64_t dropped_events;
	bool cut_cpus;
};

static bool write_basic(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_event *event)
{
	struct basic_writer *self = data;
	struct xr_output *out = self->writer.conversion->out;
	struct xr_basic_function function = { XR_BASIC_FUNCTION,    (uint8_t)event->cpu,
					      (uint8_t)event->kind, event->id,
					      event->tsc,	    event->tid,
					      event->pid,	    0 };
	struct xr_basic_argument argument = { XR_BASIC_ARGUMENT, .id = event->id, .tid = event->tid,
					      .pid = event->pid };

	if (event->kind >= XR_EV_CUSTOM) {
		self->dropped_events++;
		return true;
	}
	self->cut_cpus |= event->cpu > UINT8_MAX;
	xr_output_write(out, &function, sizeof(function));
	for (size_t at = 0; at < event->size_bytes; at += sizeof(uint64_t)) {
		argument.value = xr_load_u64(event->data + at);
		xr_output_write(out, &argument, sizeof(argument));
	}
	return !out->failed;
}

bool xr_convert_to_basic(struct xr_writer writer, GError **error)
{
	struct basic_writer self = { .writer = writer };
	struct xr_trace *trace = writer.conversion->trace;

	if (writer.header.type != XR_LOG_BASIC || writer.header.version > XR_BASIC_VERSION)
		writer.header.version = XR_BASIC_VERSION;
	writer.header.type = XR_LOG_BASIC;
	xr_output_write(writer.conversion->out, &writer.header, sizeof(writer.header));
	self.writer.write = write_basic;
	if (!xr_writer_run(&self.writer, error))
		return false;
	if (self.dropped_events)
		xr_trace_warn(trace, g_strdup_printf("a basic log has no room for custom or typed "
						     "events, so %s were left out; fdr keeps them",
						     xr_format_count(self.dropped_events).text));
	if (self.cut_cpus)
		xr_trace_warn(trace, g_strdup("a basic log keeps only 8 bits of a CPU's number"));
	return true;
}

struct fdr_writer {
	struct xr_writer writer;
	GByteArray *block;
	struct xr_event now; /* the block's thread, CPU and time */
	uint32_t serial;
};

static void end_block(struct fdr_writer *self)
{
	GByteArray *block = self->block;

	if (block->len)
		xr_fdr_end_block(block->data, block->data + block->len);
	xr_output_write(self->writer.conversion->out, block->data, block->len);
	g_byte_array_set_size(block, 0);
}

static uint8_t *put_record(uint8_t *at, const struct xr_event *event, uint32_t delta)
{
	if (event->kind >= XR_EV_CUSTOM) {
		at = xr_fdr_put_event(
			at, event->kind == XR_EV_TYPED ? XR_FDR_TYPED_EVENT : XR_FDR_CUSTOM_EVENT,
			(uint32_t)event->size_bytes, (int32_t)delta, event->type);
		return event->size_bytes ? mempcpy(at, event->data, event->size_bytes) : at;
	}
	at = xr_fdr_put_function(at, xr_fdr_word(event->id, (enum xr_fdr_function_kind)event->kind),
				 delta);
	for (size_t i = 0; i < event->size_bytes; i += sizeof(uint64_t))
		at = xr_fdr_put_metadata(at, XR_FDR_CALL_ARGUMENT, xr_load_u64(event->data + i), 0);
	return at;
}

static bool write_fdr(void *data, struct xr_thread *thread G_GNUC_UNUSED,
		      const struct xr_event *event)
{
	struct fdr_writer *self = data;
	GByteArray *block = self->block;
	struct xr_event *now = &self->now;

	if (event->kind < XR_EV_CUSTOM && (event->id == 0 || event->id > XR_FDR_MAX_ID))
		return XR_FAIL(&self->writer.error, "an FDR log cannot hold the function id %d",
			       (int32_t)event->id);
	if (event->size_bytes && (event->kind == XR_EV_EXIT || event->kind == XR_EV_TAIL_EXIT))
		return XR_FAIL(&self->writer.error,
			       "an FDR log cannot hold the arguments of an exit");
	if (event->tid != now->tid || event->pid != now->pid || block->len > BLOCK_BYTES)
		end_block(self);

	unsigned used = block->len;

	g_byte_array_set_size(block, used + XR_FDR_PREAMBLE_BYTES + XR_FDR_METADATA_BYTES +
					     2 * (unsigned)event->size_bytes);

	uint8_t *at = block->data + used;
	uint64_t delta = event->tsc - now->tsc;

	if (used == 0)
		at = xr_fdr_begin_block(at, event->pid, event->tid, ++self->serial, event->cpu,
					event->tsc);
	else if (event->cpu != now->cpu)
		at = xr_fdr_put_cpu(at, event->cpu, event->tsc);
	else if (delta > INT32_MAX)
		at = xr_fdr_put_metadata(at, XR_FDR_TSC_WRAP, event->tsc, 0);
	at = put_record(at, event, at == block->data + used ? (uint32_t)delta : 0);
	g_byte_array_set_size(block, (unsigned)(at - block->data));
	*now = *event;
	return !self->writer.conversion->out->failed;
}

bool xr_convert_to_fdr(struct xr_writer writer, GError **error)
{
	g_autoptr(GByteArray) block = g_byte_array_new();
	struct fdr_writer self = { writer, .block = block };

	writer.header.version = XR_FDR_VERSION;
	writer.header.type = XR_LOG_FDR;
	writer.header.extra = BLOCK_BYTES;
	xr_output_write(writer.conversion->out, &writer.header, sizeof(writer.header));
	self.writer.write = write_fdr;

	bool good = xr_writer_run(&self.writer, error);

	end_block(&self);
	return good;
}
