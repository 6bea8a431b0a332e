#include "xrayctl/browse/task.h"

#include "xrayctl/browse/paint.h"
#include "xrayctl/browse/terminal.h"

#include <stdatomic.h>

enum {
	REDRAW_US = 40000,
	BAR_WIDTH = 16,
};

struct running_task {
	struct xr_task task;
	struct xr_trace *trace;
	GAsyncQueue *ended;
	bool good;
	GError *error;
};

/* Relaxed, like the flag that cancels a pass: they guard no data, and a late value does no harm. */
static atomic_uint percent, passes;

static void note_progress(uint64_t done_bytes, uint64_t total_bytes)
{
	bool has_ended = done_bytes >= total_bytes;

	atomic_store_explicit(&percent,
			      has_ended ? 100 : (unsigned)(done_bytes * 100 / total_bytes),
			      memory_order_relaxed);
	if (has_ended)
		atomic_fetch_add_explicit(&passes, 1, memory_order_relaxed);
}

static void draw_progress(const char *activity)
{
	unsigned done = atomic_load_explicit(&percent, memory_order_relaxed);
	unsigned pass = atomic_load_explicit(&passes, memory_order_relaxed) + (done < 100);
	g_autofree char *bar = g_strnfill(done * BAR_WIDTH / 100, '#');
	g_autoptr(GString) text = g_string_new(activity);

	if (pass > 1)
		g_string_append_printf(text, ", pass %u", pass);
	g_string_append_printf(text, " [%-*s] %3u%%  Esc interrupts", BAR_WIDTH, bar, done);
	xr_paint_status(XR_STYLE_BOLD, text->str);
}

static void *work(void *data)
{
	struct running_task *running = data;

	running->good = running->task.work(running->task.data, running->trace, &running->error);
	g_async_queue_push(running->ended, running);
	return NULL;
}

bool xr_task_run(struct xr_task task, struct xr_trace *trace, GError **error)
{
	g_autoptr(GAsyncQueue) ended = g_async_queue_new();
	struct running_task running = { task, trace, .ended = ended };
	atomic_bool cancel = false;
	bool is_interrupted = false;

	atomic_store_explicit(&percent, 0, memory_order_relaxed);
	atomic_store_explicit(&passes, 0, memory_order_relaxed);
	trace->options.progress = note_progress;
	trace->options.cancel = &cancel;

	GThread *thread = g_thread_try_new("reader", work, &running, &running.error);

	while (thread && !g_async_queue_timeout_pop(ended, REDRAW_US)) {
		is_interrupted |= xr_terminal_is_interrupted();
		atomic_store_explicit(&cancel, is_interrupted, memory_order_relaxed);
		draw_progress(is_interrupted ? "Stopping" : task.activity);
	}
	if (thread)
		g_thread_join(thread);
	trace->options.progress = NULL;
	trace->options.cancel = NULL;
	if (running.error)
		g_propagate_error(is_interrupted ? NULL : error, running.error);
	return running.good && !is_interrupted;
}
