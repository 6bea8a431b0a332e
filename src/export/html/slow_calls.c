#include "export/html/slow_calls.h"

#include "export/html/timelines.h"
#include "util/slots.h"
#include "wording/remarks.h"
#include "wording/slow_call.h"

#include <malloc.h>

enum {
	EXPLAINED_FUNCTIONS = 250,
	EXPLAINED_CALLS = 5, /* of each */
	LISTED_CALLS = 2,    /* of each other function */
	MIN_PPM = 10000,     /* as `xrayctl slowest` prunes by default */
	MOST_LINES = 300,    /* of one call's tree, besides those on the path to the cause */
};

struct long_call {
	uint64_t duration_ns;
	uint64_t start_ns;
	const struct xr_thread *thread;
};

struct function_calls {
	struct long_call longest[LISTED_CALLS]; /* the longest first */
	const struct xr_slowest *explained;	/* or NULL */
};

struct xr_slow_calls {
	GArray *functions; /* struct function_calls, by the function's index */
	GArray *floors; /* uint64_t: the duration of each one's last listed call. These stay in the
			   cache */
	struct xr_slowest searches[EXPLAINED_FUNCTIONS];
	unsigned search_count;
	struct xr_timelines *timelines;
};

struct xr_slow_calls *xr_slow_calls_new(void)
{
	struct xr_slow_calls *calls = g_new0(struct xr_slow_calls, 1);

	calls->functions = xr_slots_new(sizeof(struct function_calls), NULL);
	calls->floors = xr_slots_new(sizeof(uint64_t), NULL);
	return calls;
}

void xr_slow_calls_free(struct xr_slow_calls *calls)
{
	for (unsigned i = 0; i < calls->search_count; i++)
		xr_slowest_fini(&calls->searches[i]);
	xr_timelines_free(calls->timelines);
	g_array_unref(calls->functions);
	g_array_unref(calls->floors);
	g_free(calls);
}

static struct function_calls *calls_of(const struct xr_slow_calls *calls,
				       const struct xr_function *function)
{
	return XR_SLOT(calls->functions, struct function_calls, function->index);
}

void xr_slow_calls_add_exit(struct xr_slow_calls *calls, const struct xr_thread *thread,
			    const struct xr_call *call)
{
	uint64_t *floor_ns = XR_SLOT(calls->floors, uint64_t, call->function_index);
	const struct long_call this = { call->end_ns - xr_call_entered_ns(call),
					xr_call_entered_ns(call), thread };
	unsigned place = LISTED_CALLS - 1;

	if (this.duration_ns <= *floor_ns || !xr_call_is_timed(call) ||
	    call->flags & XR_CALL_RECURSIVE)
		return;

	struct long_call *longest = calls_of(calls, call->function)->longest;

	for (; place > 0 && longest[place - 1].duration_ns < this.duration_ns; place--)
		longest[place] = longest[place - 1];
	longest[place] = this;
	*floor_ns = longest[LISTED_CALLS - 1].duration_ns;
}

static uint64_t excess_ns(struct xr_stats *stats)
{
	return stats->durations.max - xr_histogram_percentile(&stats->durations, 50);
}

static int most_excess_first(const void *left, const void *right)
{
	uint64_t a = excess_ns(*(void *const *)left), b = excess_ns(*(void *const *)right);

	return (a < b) - (a > b);
}

static void choose(struct xr_slow_calls *calls, const struct xr_stats *stats)
{
	struct function_calls *own = calls_of(calls, stats->function);

	if (own->explained || calls->search_count == EXPLAINED_FUNCTIONS)
		return;
	calls->searches[calls->search_count] = (struct xr_slowest){ .function = stats->function,
								    .count = EXPLAINED_CALLS,
								    .min_ppm = MIN_PPM };
	own->explained = &calls->searches[calls->search_count++];
}

/* Takes in turn from the top of the lists that users look at: of the slowest calls, and of the
 * functions by self and total time. */
void xr_slow_calls_choose(struct xr_slow_calls *calls, const GPtrArray *rows)
{
	g_autoptr(GPtrArray) by_excess = g_ptr_array_copy((GPtrArray *)rows, NULL, NULL);
	g_autoptr(GPtrArray) by_self = g_ptr_array_copy((GPtrArray *)rows, NULL, NULL);
	g_autoptr(GPtrArray) by_total = g_ptr_array_copy((GPtrArray *)rows, NULL, NULL);

	g_ptr_array_sort(by_excess, most_excess_first);
	xr_stats_sort(by_self, XR_METRIC_SELF);
	xr_stats_sort(by_total, XR_METRIC_TOTAL);
	for (unsigned i = 0; i < rows->len; i++) {
		choose(calls, by_excess->pdata[i]);
		choose(calls, by_self->pdata[i]);
		choose(calls, by_total->pdata[i]);
	}
}

bool xr_slow_calls_explain(struct xr_slow_calls *calls, struct xr_trace *trace,
			   struct xr_document *document, GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	if (!xr_slowest_read_each(calls->searches, calls->search_count, trace, error))
		return false;
	for (unsigned i = 0; i < calls->search_count; i++) {
		GArray *found = calls->searches[i].calls;

		for (unsigned j = 0; j < found->len; j++)
			g_ptr_array_add(all, &g_array_index(found, struct xr_slow_call, j));
	}
	malloc_trim(0); /* the searches have freed their trees */
	calls->timelines = xr_timelines_add(all, trace, document, error);
	return calls->timelines != NULL;
}

static void write_line(struct xr_document *document, const struct xr_line *line)
{
	g_autoptr(GString) remarks = g_string_new(NULL);

	if (line->function)
		xr_line_add_remarks(remarks, line, true);
	xr_document_number(document, NULL, line->depth);
	xr_document_number(document, NULL,
			   line->function ? xr_document_function(document, line->function)
					  : xr_document_phrase(document, "(shorter calls)"));
	xr_document_number(document, NULL, line->calls);
	xr_document_number(document, NULL, line->total_ns);
	xr_document_number(document, NULL, line->typical_ns);
	xr_document_number(document, NULL, line->self_ns);
	xr_document_number(document, NULL, line->blamed);
	xr_document_number(document, NULL, xr_document_phrase(document, remarks->str));
}

static void write_tree(struct xr_document *document, const GArray *lines)
{
	unsigned omitted = 0;

	xr_document_open(document, "tree", '[');
	for (unsigned i = 0; i < lines->len; i++) {
		const struct xr_line *line = &g_array_index(lines, struct xr_line, i);

		if (i < MOST_LINES || line->blamed)
			write_line(document, line);
		else
			omitted++;
	}
	xr_document_close(document, ']');
	xr_document_number(document, "omittedLines", omitted);
}

static void open_call(struct xr_document *document, struct long_call call)
{
	xr_document_open(document, NULL, '{');
	xr_document_number(document, "duration", call.duration_ns);
	xr_document_number(document, "start", call.start_ns);
	xr_document_thread(document, call.thread);
}

static void write_explained(const struct xr_slow_calls *calls, const struct xr_slow_call *slow,
			    struct xr_document *document)
{
	g_autofree char *heading = xr_slow_call_heading(slow, XR_NO_EMPHASIS);
	g_autoptr(GPtrArray) sentences = xr_slow_call_sentences(slow, XR_NO_EMPHASIS);

	open_call(document,
		  (struct long_call){ slow->call.total_ns, slow->call.start_ns, slow->thread });
	xr_document_number(document, "median",
			   xr_histogram_percentile(&slow->population->durations, 50));
	xr_document_text(document, "state", xr_call_state(slow->call.flags));
	xr_document_text(document, "heading", heading);
	xr_document_texts(document, "sentences", sentences);
	xr_document_number(document, "window", xr_timelines_place(calls->timelines, slow));
	write_tree(document, slow->lines);
	xr_document_close(document, '}');
}

void xr_slow_calls_write(const struct xr_slow_calls *calls, const struct xr_function *function,
			 struct xr_document *document)
{
	const struct function_calls *own = calls_of(calls, function);

	xr_document_open(document, "slowest", '[');
	for (unsigned i = 0; own->explained && i < own->explained->calls->len; i++)
		write_explained(calls,
				&g_array_index(own->explained->calls, struct xr_slow_call, i),
				document);
	for (unsigned i = 0; !own->explained && i < LISTED_CALLS && own->longest[i].thread; i++) {
		open_call(document, own->longest[i]);
		xr_document_close(document, '}');
	}
	xr_document_close(document, ']');
}
