#include "llvm_compat/sorter.h"

#include "trace/events.h"
#include "util/spool_sort.h"

/* An event in the temporary file, whose key is its time. Its data follows it. */
struct stored_event {
	uint32_t thread;
	uint32_t id;
	uint32_t pid;
	uint16_t cpu;
	uint16_t type;
	uint32_t kind;
};

struct xr_sorter {
	struct xr_trace *trace;
	struct xr_spool_sort *spool;
	xr_event_sink *take;
	void *data;
};

/* Sets *last_tsc to UINT64_MAX, and stops, at the first event that is out of order. */
static bool check_order(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_event *event)
{
	uint64_t *last_tsc = data;
	struct xr_event first = *event;

	if (xr_event_is_bookkeeping(event))
		return true;
	if (event->kind == XR_EV_RUN)
		xr_run_next(&first);
	*last_tsc = first.tsc < *last_tsc ? UINT64_MAX : MAX(event->end_tsc, first.tsc);
	return *last_tsc != UINT64_MAX;
}

bool xr_sorter_new_if_needed(struct xr_trace *trace, struct xr_sorter **sorter, GError **error)
{
	uint64_t last_tsc = 0;

	if (!xr_events_read(trace, &(struct xr_event_visitor){ .event = check_order }, &last_tsc,
			    error))
		return false;
	if (last_tsc != UINT64_MAX)
		return true;

	struct xr_spool_sort *spool = xr_spool_sort_new(trace->options.progress, error);

	if (!spool)
		return false;
	*sorter = g_new(struct xr_sorter, 1);
	**sorter = (struct xr_sorter){ .trace = trace, .spool = spool };
	return true;
}

bool xr_sorter_add(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct xr_sorter *sorter = data;
	const struct stored_event stored = { thread->index, event->id,	 event->pid,
					     event->cpu,    event->type, event->kind };
	uint8_t *record =
		xr_spool_sort_add(sorter->spool, event->tsc, sizeof(stored) + event->size_bytes);

	memcpy(record, &stored, sizeof(stored));
	if (event->size_bytes)
		memcpy(record + sizeof(stored), event->data, event->size_bytes);
	return !xr_spool_sort_has_failed(sorter->spool);
}

static bool take_record(void *data, uint64_t tsc, const uint8_t *record, size_t size_bytes)
{
	const struct xr_sorter *sorter = data;
	struct stored_event stored;

	memcpy(&stored, record, sizeof(stored));

	struct xr_thread *thread = sorter->trace->threads->pdata[stored.thread];
	const struct xr_event event = { stored.kind,
					stored.cpu,
					stored.type,
					stored.pid,
					thread->tid,
					stored.id,
					tsc,
					record + sizeof(stored),
					.size_bytes = size_bytes - sizeof(stored) };

	return sorter->take(sorter->data, thread, &event);
}

bool xr_sorter_finish(struct xr_sorter *sorter, bool good, xr_event_sink *take, void *data,
		      GError **error)
{
	if (!sorter)
		return good;
	sorter->take = take;
	sorter->data = data;
	good = good && xr_spool_sort_merge(sorter->spool, take_record, sorter, error);
	xr_spool_sort_free(sorter->spool);
	g_free(sorter);
	return good;
}
