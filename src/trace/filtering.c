#include "trace/filtering.h"

#include "format/summarizer.h"

enum {
	MOST_IDS = 1 << 25, /* functions with higher ids all count as wanted */
	LEAST_SUMMARY_BYTES = 64 << 10,
	MOST_SUMMARY_BYTES = 1 << 20, /* reading the chunk is as fast as replaying a larger one */
	JOBS_FOR_EACH_CORE = 2,
	MOST_BACKOFF = 5,
};

struct filter_job {
	struct xr_decoder decoder;
	struct xr_log log;
	struct xr_summary_filter filter;
	GBytes *is_unwanted;
	uint64_t silence_ticks;
	size_t limit_bytes;
	struct xr_summarizer *summarizer;
	GBytes *summary;
	GAsyncQueue *done; /* gets the job itself; NULL if the job was not started */
};

struct xr_filtering {
	const struct xr_call_pass *calls;
	const struct xr_process *process;
	const struct xr_index *index;
	size_t next; /* the chunk of the next job */
	size_t end;
	GThreadPool *pool; /* NULL if the pass's own thread does the work */
	unsigned most_jobs;
	GQueue jobs;
	unsigned failures; /* in a row */

	GArray *ranges; /* struct xr_tsc_range */
	GBytes *is_unwanted;
	unsigned known_ids; /* how many ids the process had when that was made */
};

static bool take_event(struct xr_decoder *decoder, const struct xr_event *event)
{
	return xr_summarizer_add(((struct filter_job *)decoder)->summarizer, event);
}

static void run_job(void *pointer, void *unused G_GNUC_UNUSED)
{
	struct filter_job *job = pointer;
	g_autoptr(GAsyncQueue) done = g_async_queue_ref(job->done);

	job->summarizer =
		xr_summarizer_new(&job->filter, NULL, job->silence_ticks, job->limit_bytes);
	/* The pass reports any error when it reads the chunk. */
	if (xr_log_decode(&job->log, &job->decoder, NULL) && !job->log.damage.places)
		job->summary = xr_summarizer_finish(job->summarizer);
	else
		xr_summarizer_free(job->summarizer);
	g_async_queue_push(done, job);
}

/* The first value of the counter whose time is at least this. */
static uint64_t tsc_at(const struct xr_process *process, uint64_t time_ns)
{
	if (time_ns <= process->base_ns)
		return 0;

	unsigned __int128 scaled = (unsigned __int128)(time_ns - process->base_ns) << 32;

	return (uint64_t)MIN(process->base_tsc + (scaled + process->scale - 1) / process->scale,
			     UINT64_MAX);
}

static int earliest_first(const void *left, const void *right)
{
	const struct xr_tsc_range *a = left, *b = right;

	return (a->first_tsc > b->first_tsc) - (a->first_tsc < b->first_tsc);
}

static GArray *convert_periods(const struct xr_process *process, const GArray *periods)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct xr_tsc_range));
	unsigned kept = 0;

	for (unsigned i = 0; periods && i < periods->len; i++) {
		const struct xr_period *period = &g_array_index(periods, struct xr_period, i);
		const struct xr_tsc_range range = {
			tsc_at(process, period->start_ns),
			tsc_at(process, MIN(period->end_ns, UINT64_MAX - 1) + 1)
		};

		g_array_append_val(ranges, range);
	}
	g_array_sort(ranges, earliest_first);

	struct xr_tsc_range *all = (struct xr_tsc_range *)ranges->data;

	for (unsigned i = 0; i < ranges->len; i++)
		if (kept && all[i].first_tsc <= all[kept - 1].last_tsc)
			all[kept - 1].last_tsc = MAX(all[kept - 1].last_tsc, all[i].last_tsc);
		else
			all[kept++] = all[i];
	return g_array_set_size(ranges, kept);
}

struct xr_filtering *xr_filtering_new(const struct xr_call_pass *calls,
				      const struct xr_process *process,
				      const struct xr_index *index, size_t first, size_t end)
{
	struct xr_filtering *self = g_new(struct xr_filtering, 1);
	const unsigned cores = xr_trace_cores(calls->trace);

	*self = (struct xr_filtering){
		calls, process, index,
		first, end,	.ranges = convert_periods(process, calls->visitor.wanted_periods),
	};
	/* An exclusive pool starts its threads now, so that a job is never left without one. */
	if (cores > 1 && end - first > 1) {
		g_autoptr(GError) error = NULL;

		self->pool = g_thread_pool_new(run_job, NULL, (int)cores, TRUE, &error);
		if (error && self->pool)
			g_thread_pool_free(g_steal_pointer(&self->pool), FALSE, TRUE);
	}
	self->most_jobs = self->pool ? JOBS_FOR_EACH_CORE * cores : 1;
	return self;
}

/* A function that has no name yet counts as wanted. */
static void update_unwanted(struct xr_filtering *self)
{
	GHashTable *functions = self->process->functions_by_id;
	const struct xr_call_pass *calls = self->calls;
	GHashTableIter all;
	void *id, *function;
	size_t ids = 1;

	if (self->is_unwanted && self->known_ids == g_hash_table_size(functions))
		return;
	for (g_hash_table_iter_init(&all, functions); g_hash_table_iter_next(&all, &id, NULL);)
		if (GPOINTER_TO_SIZE(id) < MOST_IDS)
			ids = MAX(ids, GPOINTER_TO_SIZE(id) + 1);

	uint8_t *is_unwanted = g_malloc0(ids);

	for (g_hash_table_iter_init(&all, functions); g_hash_table_iter_next(&all, &id, &function);)
		if (GPOINTER_TO_SIZE(id) < ids)
			is_unwanted[GPOINTER_TO_SIZE(id)] =
				!calls->visitor.wants(calls->data, function);
	g_bytes_unref(self->is_unwanted);
	self->is_unwanted = g_bytes_new_take(is_unwanted, ids);
	self->known_ids = g_hash_table_size(functions);
}

/* Where most calls are wanted, jobs only waste time. So after each failure, fewer chunks get one.
 */
static struct filter_job *start_job(struct xr_filtering *self, size_t chunk)
{
	struct filter_job *job = g_new0(struct filter_job, 1);
	const struct xr_chunk *chunks = self->index->chunks;

	if (chunk % (1U << MIN(self->failures / self->most_jobs, MOST_BACKOFF)))
		return job;
	update_unwanted(self);
	job->decoder = (struct xr_decoder){ take_event, .extent = chunks[chunk].extent };
	job->log = xr_log_twin(self->index->log);
	job->is_unwanted = g_bytes_ref(self->is_unwanted);
	job->filter = (struct xr_summary_filter){
		g_bytes_get_data(job->is_unwanted, NULL),
		g_bytes_get_size(job->is_unwanted),
		(const struct xr_tsc_range *)self->ranges->data,
		self->ranges->len,
	};
	job->silence_ticks = xr_long_silence_ticks(self->process);
	job->limit_bytes =
		CLAMP(chunks[chunk].size_bytes / 2, LEAST_SUMMARY_BYTES, MOST_SUMMARY_BYTES);
	job->done = g_async_queue_new();
	if (self->pool)
		g_thread_pool_push(self->pool, job, NULL);
	else
		run_job(job, NULL);
	return job;
}

static GBytes *finish_job(struct xr_filtering *self)
{
	g_autofree struct filter_job *job = g_queue_pop_head(&self->jobs);

	if (!job->done)
		return NULL;
	g_async_queue_pop(job->done);
	g_async_queue_unref(job->done);
	g_bytes_unref(job->is_unwanted);
	self->failures = job->summary ? 0 : self->failures + 1;
	return job->summary;
}

GBytes *xr_filtering_next(struct xr_filtering *self)
{
	while (self->next < self->end && self->jobs.length < self->most_jobs)
		g_queue_push_tail(&self->jobs, start_job(self, self->next++));
	return finish_job(self);
}

void xr_filtering_free(struct xr_filtering *self)
{
	while (self->jobs.length)
		g_bytes_unref(finish_job(self));
	if (self->pool)
		g_thread_pool_free(self->pool, FALSE, TRUE);
	g_bytes_unref(self->is_unwanted);
	g_array_unref(self->ranges);
	g_free(self);
}
