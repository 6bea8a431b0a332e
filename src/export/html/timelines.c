#include "export/html/timelines.h"

#include "analysis/window.h"
#include "wording/slice.h"

enum {
	LEAST_MARGIN_NS = 2000, /* before and after a call */

	/* The longest calls' windows get the most slices each. The other windows share a budget. */
	MOST_SLICES = 1500,
	DETAILED_WINDOWS = 20,
	SHARED_SLICES = 70000,
};

struct xr_timelines {
	GArray *windows;    /* struct xr_window, the longest first */
	GHashTable *places; /* by struct xr_slow_call */
};

static int longest_first(const void *left, const void *right)
{
	const struct xr_slow_call *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->call.total_ns < b->call.total_ns) - (a->call.total_ns > b->call.total_ns);
}

static struct xr_window window_around(const struct xr_line *call, uint64_t margin_ns)
{
	uint64_t end_ns = call->start_ns + call->total_ns;

	return (struct xr_window){ .from_ns = call->start_ns - MIN(call->start_ns, margin_ns),
				   .to_ns = end_ns + MIN(margin_ns, UINT64_MAX - end_ns) };
}

static uint64_t length_ns(const struct xr_window *window)
{
	return window->to_ns - window->from_ns;
}

/* Returns the place of a window that suits the call. It adds one if there is none. */
static unsigned choose_window(struct xr_timelines *timelines, const struct xr_line *call)
{
	const struct xr_window least = window_around(call, call->total_ns / 8);
	const struct xr_window own = window_around(call, MAX(call->total_ns / 2, LEAST_MARGIN_NS));

	for (unsigned i = timelines->windows->len; i-- > 0;) {
		const struct xr_window *window =
			&g_array_index(timelines->windows, struct xr_window, i);

		if (window->from_ns <= least.from_ns && window->to_ns >= least.to_ns &&
		    length_ns(window) / 2 <= length_ns(&own))
			return i;
	}
	g_array_append_val(timelines->windows, own);
	return timelines->windows->len - 1;
}

static void place_call(struct xr_timelines *timelines, struct xr_slow_call *slow)
{
	unsigned place = choose_window(timelines, &slow->call);
	struct xr_window *window = &g_array_index(timelines->windows, struct xr_window, place);

	g_hash_table_insert(timelines->places, slow, GUINT_TO_POINTER(place));
	xr_window_keep_thread(window, slow->thread->tid);
	if (slow->lock)
		xr_window_keep_thread(window, slow->lock->holder_tid);
}

static void clear_window(void *window)
{
	xr_window_fini(window);
}

void xr_timelines_free(struct xr_timelines *timelines)
{
	if (!timelines)
		return;
	g_array_unref(timelines->windows);
	g_hash_table_unref(timelines->places);
	g_free(timelines);
}

unsigned xr_timelines_place(const struct xr_timelines *timelines, const struct xr_slow_call *slow)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(timelines->places, slow));
}

void xr_document_thread(struct xr_document *document, const struct xr_thread *thread)
{
	g_autofree char *name = xr_thread_describe(thread);

	xr_document_number(document, "thread", xr_document_name(document, thread, name, name));
}

static void write_slice(struct xr_document *document, const struct xr_slice *slice,
			uint64_t from_ns)
{
	bool is_call = slice->function && slice->calls == 1;
	g_autofree char *name = is_call ? NULL : xr_slice_name(slice);
	const char *state = is_call ? xr_call_state(slice->flags) : NULL;

	xr_document_number(document, NULL, slice->depth);
	xr_document_number(document, NULL,
			   is_call ? xr_document_function(document, slice->function)
				   : xr_document_phrase(document, name));
	xr_document_number(document, NULL, slice->start_ns - from_ns);
	xr_document_number(document, NULL, slice->end_ns - slice->start_ns);
	xr_document_number(document, NULL, MIN(slice->calls, 2));
	xr_document_number(document, NULL, xr_document_phrase(document, state ? state : ""));
}

static void write_thread(struct xr_document *document, const struct xr_window_thread *row,
			 uint64_t from_ns)
{
	xr_document_open(document, NULL, '{');
	xr_document_thread(document, row->thread);
	xr_document_number(document, "detail", row->detail_ns);
	xr_document_number(document, "tooDeep", row->too_deep);
	xr_document_open(document, "slices", '[');
	for (unsigned i = 0; i < row->slices->len; i++)
		write_slice(document, &g_array_index(row->slices, struct xr_slice, i), from_ns);
	xr_document_close(document, ']');
	xr_document_close(document, '}');
}

/* Calls that last the whole window can exceed its limit. Threads that are not involved are then
 * left out, or a page of a thousand windows would hold every idle thread's stack in each. */
static void write_window(struct xr_document *document, const struct xr_window *window)
{
	unsigned omitted = window->omitted_threads;
	uint64_t slices = 0;

	xr_document_open(document, NULL, '{');
	xr_document_number(document, "from", window->from_ns);
	xr_document_number(document, "to", window->to_ns);
	xr_document_open(document, "threads", '[');
	for (unsigned i = 0; i < window->threads->len; i++) {
		const struct xr_window_thread *row =
			&g_array_index(window->threads, struct xr_window_thread, i);

		if (slices > 4 * (uint64_t)window->max_slices &&
		    !xr_window_keeps_thread(window, row->thread)) {
			omitted++;
			continue;
		}
		slices += row->slices->len;
		write_thread(document, row, window->from_ns);
	}
	xr_document_close(document, ']');
	xr_document_number(document, "omittedThreads", omitted);
	xr_document_close(document, '}');
}

static void write_windows(const struct xr_timelines *timelines, struct xr_document *document)
{
	xr_document_open(document, "windows", '[');
	for (unsigned i = 0; i < timelines->windows->len; i++)
		write_window(document, &g_array_index(timelines->windows, struct xr_window, i));
	xr_document_close(document, ']');
}

struct xr_timelines *xr_timelines_add(const GPtrArray *calls, struct xr_trace *trace,
				      struct xr_document *document, GError **error)
{
	struct xr_timelines *timelines = g_new(struct xr_timelines, 1);
	g_autoptr(GPtrArray) sorted = g_ptr_array_copy((GPtrArray *)calls, NULL, NULL);
	GArray *windows = g_array_new(FALSE, FALSE, sizeof(struct xr_window));

	g_array_set_clear_func(windows, clear_window);
	*timelines = (struct xr_timelines){ windows, g_hash_table_new(NULL, NULL) };
	g_ptr_array_sort(sorted, longest_first);
	for (unsigned i = 0; i < sorted->len; i++)
		place_call(timelines, sorted->pdata[i]);
	for (unsigned i = 0; i < windows->len; i++)
		g_array_index(windows, struct xr_window, i).max_slices =
			i < DETAILED_WINDOWS ? MOST_SLICES
					     : MIN(MOST_SLICES, SHARED_SLICES / windows->len);
	if (!xr_windows_read((struct xr_window *)windows->data, windows->len, trace, error)) {
		xr_timelines_free(timelines);
		return NULL;
	}
	write_windows(timelines, document);
	g_array_set_size(windows, 0);
	return timelines;
}
