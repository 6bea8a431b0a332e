#include "collector/worker/batch.h"

#include "common/units.h"
#include "format/basic_record.h"
#include "symbols/function_names.h"
#include "symbols/names.h"

#include <string.h>

uint8_t *xr_bytes_reserve(struct xr_bytes *bytes, size_t size)
{
	if (!bytes->data || size > bytes->room - bytes->size) {
		bytes->room = 2 * (bytes->size + size) + 1;
		bytes->data = g_realloc(bytes->data, bytes->room);
	}
	return bytes->data + bytes->size;
}

static uint8_t *extend(struct xr_bytes *bytes, size_t size)
{
	uint8_t *start = xr_bytes_reserve(bytes, size);

	bytes->size += size;
	return start;
}

void xr_bytes_put_note(struct xr_bytes *bytes, const struct xr_note *note, int32_t delta)
{
	xr_note_put(extend(bytes, xr_note_record_bytes(note)), note, delta);
}

/* `strings` ends with NULL. */
static void put_with_strings(struct xr_bytes *bytes, struct xr_note note,
			     const char *const *strings)
{
	g_autoptr(GByteArray) tail = g_byte_array_new();

	for (; *strings; strings++)
		g_byte_array_append(tail, (const guint8 *)*strings, (guint)strlen(*strings) + 1);
	note.tail = tail->data;
	note.tail_bytes = tail->len;
	xr_bytes_put_note(bytes, &note, 0);
}

static size_t begin_block(struct xr_batch *batch, struct xr_bytes *bytes, uint32_t tid,
			  uint32_t cpu, uint64_t tsc)
{
	size_t start = bytes->size;

	xr_fdr_begin_block(extend(bytes, XR_FDR_PREAMBLE_BYTES), batch->modules->view->identity.pid,
			   tid, ++batch->serial, (uint16_t)cpu, tsc);
	return start;
}

static void end_block(struct xr_bytes *bytes, size_t start)
{
	xr_fdr_end_block(bytes->data + start, bytes->data + bytes->size);
}

static void put_time(struct xr_bytes *bytes, uint64_t tsc)
{
	xr_fdr_put_metadata(extend(bytes, XR_FDR_METADATA_BYTES), XR_FDR_TSC_WRAP, tsc, 0);
}

void xr_batch_fini(struct xr_batch *batch)
{
	xr_sparse_clear(&batch->named);
	g_clear_pointer(&batch->variables_noted, g_hash_table_unref);
	g_free(batch->head.data);
	g_free(batch->body.data);
	g_free(batch->newly_named.data);
}

static void start_part(struct xr_batch *batch, const uint64_t *process)
{
	const struct xr_identity *identity = &batch->modules->view->identity;
	const struct xr_log_header header = {
		.version = batch->is_basic ? XR_BASIC_VERSION : XR_FDR_VERSION,
		.type = batch->is_basic ? XR_LOG_BASIC : XR_LOG_FDR,
		.flags = XR_LOG_CONSTANT_TSC | XR_LOG_NONSTOP_TSC |
			 (batch->is_shared ? XR_LOG_SHARED : 0),
		.ticks_per_second = xr_clocks_rate(batch->clocks),
		.extra = batch->is_basic ? 0 : XR_BLOCK_BYTES,
		.writer = XR_LOG_WRITER,
	};

	if (!batch->continues_file)
		memcpy(extend(&batch->head, sizeof(header)), &header, sizeof(header));
	xr_sparse_clear(&batch->named);
	g_clear_pointer(&batch->variables_noted, g_hash_table_unref);
	batch->serial = 0;
	batch->modules_noted = 0;
	batch->clock_noted_ns = batch->jumps_noted = 0;
	if (batch->is_basic)
		return;
	batch->head_block_at = begin_block(batch, &batch->head, XR_NOTE_TID, 0, XR_NOTE_BEGIN_TSC);
	put_with_strings(&batch->head,
			 (struct xr_note){ XR_NOTE_PROCESS, XR_PROCESS_NUMBERS, process, NULL, 0 },
			 (const char *[]){ identity->program, g_get_host_name(), identity->command,
					   identity->options, NULL });
	put_time(&batch->head, xr_clocks_ticks(batch->clocks));
}

static void note_modules(struct xr_batch *batch)
{
	for (; batch->modules_noted < batch->modules->entries->len; batch->modules_noted++) {
		const struct xr_module_file *entry =
			xr_module_table_at(batch->modules, batch->modules_noted);
		const uint64_t numbers[XR_MODULE_NUMBERS] = {
			[XR_MODULE_FIRST_ID] = entry->first_id,
			[XR_MODULE_IDS] = entry->ids,
			[XR_MODULE_IS_EXECUTABLE] = !!(entry->flags & XR_MODULE_EXECUTABLE),
		};

		put_with_strings(&batch->head, XR_NOTE_OF(XR_NOTE_MODULE, numbers),
				 (const char *[]){ entry->path, entry->build_id, NULL });
		if (!entry->is_file_gone)
			continue;

		g_autofree char *warning =
			g_strdup_printf("%s was deleted, changed or unreadable, so %s; name them "
					"with --debug-file and a copy of that build",
					entry->path,
					entry->binary ? "its static functions have no names"
						      : "its functions have no names");

		put_with_strings(&batch->head, (struct xr_note){ .type = XR_NOTE_WARNING },
				 (const char *[]){ warning, NULL });
	}
}

static void put_clock(struct xr_batch *batch, const struct xr_clock *clock)
{
	xr_bytes_put_note(&batch->head, &XR_NOTE_OF(XR_NOTE_CLOCK, clock->readings), 0);
}

/* Notes the readings around each jump that the part lacks, and the latest reading once a second. */
static void note_clocks(struct xr_batch *batch)
{
	const struct xr_clocks *clocks = batch->clocks;
	uint64_t now_ns = clocks->track.last.readings[XR_CLOCK_MONOTONIC_NS];

	if (clocks->jump_count - batch->jumps_noted > XR_KEPT_JUMPS)
		batch->jumps_noted = clocks->jump_count - XR_KEPT_JUMPS;
	for (; batch->jumps_noted < clocks->jump_count; batch->jumps_noted++) {
		put_clock(batch, &clocks->jumps[batch->jumps_noted % XR_KEPT_JUMPS].before);
		put_clock(batch, &clocks->jumps[batch->jumps_noted % XR_KEPT_JUMPS].after);
		batch->clock_noted_ns = 0;
	}
	if (batch->clock_noted_ns && now_ns - batch->clock_noted_ns < XR_NS_PER_S)
		return;
	put_clock(batch, &clocks->track.last);
	/* After a jump, readers need a second reading to measure the rate from. */
	batch->clock_noted_ns = clocks->track.is_inherited ? 0 : now_ns;
}

void xr_batch_start(struct xr_batch *batch, const uint64_t *process)
{
	xr_clocks_check(batch->clocks);
	batch->head.size = batch->body.size = batch->newly_named.size = 0;
	if (process)
		start_part(batch, process);
	if (batch->is_basic)
		return;
	if (!process)
		batch->head_block_at = begin_block(batch, &batch->head, XR_NOTE_TID, 0,
						   xr_clocks_ticks(batch->clocks));
	note_clocks(batch);
	note_modules(batch);
}

static void note_function(struct xr_batch *batch, const struct xr_module_file *entry, uint32_t id)
{
	const uint64_t numbers[XR_FUNCTION_NUMBERS] = {
		[XR_FUNCTION_ID] = id,
		[XR_FUNCTION_ADDRESS] = xr_module_file_address(entry, id),
	};
	size_t count = 0;
	const struct xr_symbol *symbols =
		entry->binary
			? xr_binary_symbols_at(entry->binary, numbers[XR_FUNCTION_ADDRESS], &count)
			: NULL;
	const char *symbol = xr_module_file_symbol(entry, id);
	g_autofree char *name = xr_name_demangle(symbol ? symbol : "");
	const char *strings[3 + XR_MAX_ALIASES + 1] = { name, symbol ? symbol : "",
							count ? symbols->file : "" };

	for (size_t i = 1; i < count && i <= XR_MAX_ALIASES; i++)
		strings[2 + i] = symbols[i].name;
	put_with_strings(&batch->head, XR_NOTE_OF(XR_NOTE_FUNCTION, numbers), strings);
}

void xr_batch_name(struct xr_batch *batch, uint32_t id)
{
	if (xr_batch_has_named(batch, id))
		return;

	const struct xr_module_file *entry = xr_module_table_find(batch->modules, id);

	if (!entry)
		return;
	xr_sparse_grow(&batch->named, batch->modules->id_limit);
	((uint8_t *)batch->named.items)[id] = 1;
	if (batch->is_basic)
		return;

	note_modules(batch);
	note_function(batch, entry, id);
	memcpy(extend(&batch->newly_named, sizeof(id)), &id, sizeof(id));
}

void xr_batch_add_process_notes(struct xr_batch *batch, const struct xr_bytes *notes)
{
	if (!batch->is_basic && notes->size)
		memcpy(extend(&batch->head, notes->size), notes->data, notes->size);
}

void xr_batch_open_block(struct xr_batch *batch, uint32_t tid, uint32_t cpu, uint64_t tsc)
{
	batch->tid = tid;
	batch->cpu = cpu;
	batch->tsc = tsc;
	if (!batch->is_basic)
		batch->block_at = begin_block(batch, &batch->body, tid, cpu, tsc);
}

void xr_batch_close_block(struct xr_batch *batch)
{
	if (!batch->is_basic)
		end_block(&batch->body, batch->block_at);
}

void xr_batch_cpu(struct xr_batch *batch, uint32_t cpu, uint64_t tsc)
{
	batch->cpu = cpu;
	batch->tsc = tsc;
	if (!batch->is_basic)
		xr_fdr_put_cpu(extend(&batch->body, XR_FDR_METADATA_BYTES), (uint16_t)cpu, tsc);
}

static int32_t delta_to(struct xr_batch *batch, uint64_t tsc)
{
	uint64_t delta = tsc - batch->tsc;

	batch->tsc = tsc;
	if (delta <= INT32_MAX)
		return (int32_t)delta;
	put_time(&batch->body, tsc);
	return 0;
}

static void put_argument(struct xr_batch *batch, uint32_t id, uint64_t value)
{
	const struct xr_basic_argument argument = { .type = XR_BASIC_ARGUMENT,
						    .id = id,
						    .tid = batch->tid,
						    .pid = batch->modules->view->identity.pid,
						    .value = value };

	if (batch->is_basic)
		memcpy(extend(&batch->body, sizeof(argument)), &argument, sizeof(argument));
	else
		xr_fdr_put_metadata(extend(&batch->body, XR_FDR_METADATA_BYTES),
				    XR_FDR_CALL_ARGUMENT, value, 0);
}

static void put_basic_call(struct xr_batch *batch, uint32_t word, uint64_t tsc)
{
	const struct xr_basic_function call = { .cpu = (uint8_t)batch->cpu,
						.kind = xr_fdr_word_kind(word),
						.id = xr_fdr_word_id(word),
						.tsc = tsc,
						.tid = batch->tid,
						.pid = batch->modules->view->identity.pid };

	memcpy(extend(&batch->body, sizeof(call)), &call, sizeof(call));
}

void xr_batch_call(struct xr_batch *batch, uint32_t word, uint64_t tsc, uint64_t argument)
{
	if (batch->is_basic) {
		put_basic_call(batch, word, tsc);
	} else {
		int32_t delta = delta_to(batch, tsc);

		xr_fdr_put_function(extend(&batch->body, XR_FDR_FUNCTION_BYTES), word,
				    (uint32_t)delta);
	}
	if (xr_fdr_word_kind(word) == XR_FDR_ENTER_ARG)
		put_argument(batch, xr_fdr_word_id(word), argument);
}

/* When the process exits, its libraries are marked as unloaded, but are still there. */
static void note_variable(struct xr_batch *batch, uint64_t address)
{
	if (!batch->variables_noted)
		batch->variables_noted = g_hash_table_new(NULL, NULL);
	if (g_hash_table_contains(batch->variables_noted, (void *)address))
		return;
	for (guint i = 0; i < batch->modules_noted; i++) {
		const struct xr_module_file *file = xr_module_table_at(batch->modules, i);
		uint64_t in_file = address - file->shared->bias;
		bool is_mapped = file->shared->loads & 1 || batch->modules->view->header->exiting;
		const struct xr_symbol *symbol = is_mapped && file->binary
							 ? xr_binary_variable(file->binary, in_file)
							 : NULL;

		if (!symbol)
			continue;

		const uint64_t numbers[XR_VARIABLE_NUMBERS] = {
			[XR_VARIABLE_ADDRESS] = address,
			[XR_VARIABLE_MODULE] = file->first_id,
			[XR_VARIABLE_START] = symbol->address,
			[XR_VARIABLE_OFFSET] = in_file - symbol->address,
		};

		put_with_strings(&batch->head, XR_NOTE_OF(XR_NOTE_VARIABLE, numbers),
				 (const char *[]){ symbol->name, NULL });
		g_hash_table_add(batch->variables_noted, (void *)address);
		return;
	}
}

void xr_batch_lock(struct xr_batch *batch, uint32_t id, uint64_t address, uint64_t second_argument)
{
	put_argument(batch, id, second_argument);
	if (!batch->is_basic)
		note_variable(batch, address);
}

void xr_batch_note(struct xr_batch *batch, const struct xr_note *note, uint64_t tsc)
{
	if (!batch->is_basic)
		xr_bytes_put_note(&batch->body, note, delta_to(batch, tsc));
}

static uint64_t full_bytes_of(uint64_t value)
{
	return value & ((UINT64_C(1) << XR_TYPE_SHIFT) - 1);
}

static __attribute__((noinline)) void put_event_note(struct xr_batch *batch, uint32_t word,
						     uint64_t value, const uint8_t *payload,
						     uint64_t tsc)
{
	static const uint8_t note_types[XR_LONG_KINDS] = {
		[XR_LONG_CUSTOM_EVENT] = XR_NOTE_EVENT,
		[XR_LONG_TYPED_EVENT] = XR_NOTE_EVENT,
		[XR_LONG_FRAME_BEGIN] = XR_NOTE_FRAME_BEGIN,
		[XR_LONG_FRAME_END] = XR_NOTE_FRAME_END,
		[XR_LONG_ANNOTATION] = XR_NOTE_ANNOTATION,
		[XR_LONG_PAUSE] = XR_NOTE_PAUSE,
		[XR_LONG_RESUME] = XR_NOTE_RESUME,
	};
	enum xr_long_kind kind = xr_long_kind(word);
	uint32_t size = xr_long_payload_bytes(word);
	uint64_t full_bytes = full_bytes_of(value);
	const uint64_t event[XR_EVENT_NUMBERS] = {
		[XR_EVENT_IS_TYPED] = kind == XR_LONG_TYPED_EVENT,
		[XR_EVENT_TYPE] = value >> XR_TYPE_SHIFT,
		[XR_EVENT_FULL_BYTES] = full_bytes,
	};
	struct xr_note note = { note_types[kind], XR_TEXT_NUMBERS, &full_bytes, payload, size };

	if (note.type == XR_NOTE_EVENT) {
		note.count = XR_EVENT_NUMBERS;
		note.numbers = event;
	}
	xr_batch_note(batch, &note, tsc);
}

void xr_batch_event(struct xr_batch *batch, uint32_t word, uint64_t value, const uint8_t *payload,
		    uint64_t tsc)
{
	bool is_typed = xr_long_kind(word) == XR_LONG_TYPED_EVENT;
	uint32_t size = xr_long_payload_bytes(word);

	if (!(is_typed || xr_long_kind(word) == XR_LONG_CUSTOM_EVENT) || size == 0 ||
	    size != full_bytes_of(value) ||
	    (payload[0] == XR_NOTE_SIGNATURE[0] && xr_note_has_signature(payload, size))) {
		put_event_note(batch, word, value, payload, tsc);
		return;
	}

	int32_t delta = delta_to(batch, tsc);
	uint8_t *out = extend(&batch->body, XR_FDR_METADATA_BYTES + size);

	out = xr_fdr_put_event(out, is_typed ? XR_FDR_TYPED_EVENT : XR_FDR_CUSTOM_EVENT, size,
			       delta, (uint16_t)(value >> XR_TYPE_SHIFT));
	memcpy(out, payload, size);
}

void xr_batch_finish(struct xr_batch *batch, const uint64_t totals[XR_TOTALS_NUMBERS])
{
	if (batch->is_basic)
		return;
	xr_clocks_check(batch->clocks);
	note_clocks(batch);
	end_block(&batch->head, batch->head_block_at);
	xr_batch_open_block(batch, XR_NOTE_TID, 0, xr_clocks_ticks(batch->clocks));
	xr_batch_note(batch,
		      &(struct xr_note){ XR_NOTE_TOTALS, XR_TOTALS_NUMBERS, totals, NULL, 0 },
		      batch->tsc);
	xr_batch_close_block(batch);
}
