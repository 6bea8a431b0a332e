/* fake_segment.h: a segment that no process owns, written by hand as the library would write it,
 * and a collector's drain on it. For the unit tests and the fuzz target. */
#ifndef XR_TESTS_FAKE_SEGMENT_H
#define XR_TESTS_FAKE_SEGMENT_H

#include "collector/worker/drain.h"
#include "trace/calls.h"
#include "trace/series.h"

#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	FAKE_BUFFER_BYTES = 128 << 10,
	FAKE_FUNCTIONS = 50
};

struct fake {
	int fd;
	struct xr_segment segment;
	char *out;
};

struct fake_thread {
	struct xr_block_label label;
	struct xr_block *block;
	uint8_t *data;
	uint64_t events;
	uint64_t tsc;
	uint32_t sp;	 /* for the next record */
	uint32_t target; /* of the next jump */
};

struct fake_collector {
	struct xr_view view;
	struct xr_module_table modules;
	struct xr_clocks clocks;
	struct xr_settings settings;
	struct xr_worker_counts counts;
	struct xr_drain drain;
};

static inline void fake_open(struct fake *fake, const char *options)
{
	fake->fd = memfd_create("segment", 0);
	fake->out = g_dir_make_tmp("xrayd-test.XXXXXX", NULL);
	g_assert(fake->out && ftruncate(fake->fd, FAKE_BUFFER_BYTES) == 0);
	xr_segment_lay_out(
		&fake->segment,
		mmap(NULL, FAKE_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fake->fd, 0),
		FAKE_BUFFER_BYTES, 0);

	struct xr_header *header = fake->segment.header;
	struct xr_module_entry *module = (void *)fake->segment.modules;

	header->identity =
		(struct xr_identity){ XR_SEGMENT_MAGIC,	 XR_SEGMENT_VERSION, XR_SEGMENT_MONOTONIC,
				      FAKE_BUFFER_BYTES, .key = 7,	     .program = "fake" };
	g_strlcpy(header->identity.options, options, sizeof(header->identity.options));
	header->mode = XR_MODE_STREAM;
	header->blocks_used = fake->segment.block_count;
	header->module_bytes = module->entry_bytes = sizeof(*module) + 8;
	module->first_id = 1;
	module->ids = FAKE_FUNCTIONS;
}

static inline GPtrArray *fake_traces(const struct fake *fake)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) dir = g_dir_open(fake->out, 0, NULL);

	for (const char *name; (name = g_dir_read_name(dir));)
		g_ptr_array_add(paths, g_build_filename(fake->out, name, NULL));
	return paths;
}

static inline void fake_close(struct fake *fake)
{
	g_autoptr(GPtrArray) paths = fake_traces(fake);

	for (guint i = 0; i < paths->len; i++)
		g_unlink(paths->pdata[i]);
	g_rmdir(fake->out);
	g_free(fake->out);
	munmap(fake->segment.header, FAKE_BUFFER_BYTES);
	close(fake->fd);
}

/* Takes the oldest block that is not open, drained or not. */
static inline void fake_next_block(struct fake *fake, struct fake_thread *thread)
{
	struct xr_block *blocks = fake->segment.blocks;
	struct xr_block *oldest = NULL;

	if (thread->block)
		thread->block->state =
			xr_state(xr_state_sequence(thread->block->state), XR_BLOCK_CLOSED);
	for (struct xr_block *block = blocks; block < blocks + fake->segment.block_count; block++) {
		if (xr_state_phase(block->state) != XR_BLOCK_OPEN &&
		    (!oldest || block->state < oldest->state))
			oldest = block;
	}
	g_assert(oldest);
	thread->label.base = xr_cursor_events(oldest->cursor);
	thread->label.start_tsc = thread->tsc;
	thread->label.thread_events = thread->events;
	oldest->label = thread->label;
	oldest->cursor = thread->label.base * XR_CURSOR_EVENT;
	oldest->state = xr_state(++fake->segment.header->sequence, XR_BLOCK_OPEN);
	thread->block = oldest;
	thread->data = xr_block_data(&fake->segment, (uint32_t)(oldest - blocks));
}

/* A long record's payload is whatever the block held before. */
static inline void fake_emit(struct fake *fake, struct fake_thread *thread, uint32_t word,
			     uint32_t delta)
{
	if (!thread->block ||
	    xr_cursor_bytes(thread->block->cursor) + xr_record_bytes(word) > XR_BLOCK_ROOM)
		fake_next_block(fake, thread);

	uint8_t *record = thread->data + xr_cursor_bytes(thread->block->cursor);
	uint64_t value = xr_word_is_jump(word) ? thread->target : xr_long_payload_bytes(word);

	memcpy(xr_fdr_put_function(record, word, delta), &thread->sp, sizeof(thread->sp));
	if (xr_word_is_long(word))
		memcpy(record + XR_LONG_VALUE, &value, sizeof(value));
	thread->block->cursor += XR_CURSOR_EVENT + xr_record_bytes(word);
	thread->tsc += delta;
	thread->events++;
}

static inline bool fake_collector_open(struct fake_collector *collector, const struct fake *fake,
				       bool compress)
{
	if (xr_view_open(&collector->view, fake->fd, NULL))
		return false;
	collector->settings =
		(struct xr_settings){ fake->out, .compress = compress, .rotate_bytes = 64 << 10 };
	xr_clocks_init(&collector->clocks, XR_SEGMENT_MONOTONIC);
	xr_module_table_init(&collector->modules, &collector->view, true);
	xr_drain_init(&collector->drain, &collector->modules, &collector->clocks,
		      &collector->settings, (struct xr_folder){ fake->out, -1 },
		      &collector->counts);
	return true;
}

/* As if it were killed: nothing more is written. */
static inline void fake_collector_close(struct fake_collector *collector)
{
	xr_drain_fini(&collector->drain);
	xr_module_table_fini(&collector->modules);
	xr_view_close(&collector->view);
}

/* Reads every file with the product's reader, and insists that none is damaged. */
static inline struct xr_counts fake_read_back(const struct fake *fake,
					      const struct xr_call_visitor *visitor, void *data)
{
	g_autoptr(GPtrArray) paths = fake_traces(fake);
	g_autoptr(GPtrArray) opened = g_ptr_array_new();
	GPtrArray *logs = g_ptr_array_new();

	for (guint i = 0; i < paths->len; i++) {
		struct xr_log *log = xr_log_open(paths->pdata[i], XR_FORMAT_ANY, NULL);

		g_assert(log);
		g_ptr_array_add(logs, log);
		g_ptr_array_add(opened, log);
	}

	struct xr_trace *trace = xr_trace_open(xr_series_group(logs),
					       &(struct xr_trace_options){ .in_ticks = true });
	bool read = xr_calls_read(trace, visitor, data, NULL);
	struct xr_counts counts = trace->counts;

	g_assert(read);
	for (guint i = 0; i < opened->len; i++)
		g_assert(((struct xr_log *)opened->pdata[i])->damage.places == 0);
	xr_trace_close(trace);
	return counts;
}

#endif
