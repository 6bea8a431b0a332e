#include "trace/counters.h"

#include "util/paged_array.h"

enum {
	TICK_NS = 10000000, /* the CPU time of a running thread can be this stale */
};

/* The counters were read at some moment between the two times. */
struct thread_sample {
	uint64_t start_ns;
	uint64_t end_ns;
	struct xr_thread_counters values;
};

void xr_counters_add(struct xr_process *process, const struct xr_note *note)
{
	struct thread_sample sample = {
		.start_ns = xr_process_ns(process, xr_note_number(note, XR_SCHEDULE_START_TSC)),
		.end_ns = xr_process_ns(process, xr_note_number(note, XR_SCHEDULE_END_TSC)),
	};
	const size_t size = sizeof(sample.values);

	if (!process->counters)
		process->counters = g_hash_table_new_full(NULL, NULL, NULL, xr_paged_array_free);
	for (size_t at = 0; at + size <= note->tail_bytes; at += size) {
		memcpy(&sample.values, (const uint8_t *)note->tail + at, size);

		void *tid = GUINT_TO_POINTER(sample.values.tid);
		struct xr_paged_array *samples = g_hash_table_lookup(process->counters, tid);
		const struct thread_sample *last = xr_paged_array_last(samples);

		if (!samples) {
			samples = xr_paged_array_new(process->trace->page_file, sizeof(sample), 1);
			g_hash_table_insert(process->counters, tid, samples);
		}
		/* Each pass brings the same notes. */
		if (!last || sample.start_ns > MAX(last->start_ns, last->end_ns))
			xr_paged_array_add(samples, &sample);
	}
}

static struct thread_sample sample_at(const struct xr_paged_array *samples, uint64_t index)
{
	return XR_PAGED_AT(samples, struct thread_sample, index);
}

static uint64_t minus(uint64_t value, uint64_t other)
{
	return value - MIN(value, other);
}

/* The kernel adds a wait to its counter when the wait ends. So a sample from before the stretch is
 * no base: a wait that began even earlier may be missing from it. */
struct xr_time_limits xr_counters_limits(const struct xr_thread *thread, uint64_t start_ns,
					 uint64_t end_ns)
{
	GHashTable *all = thread->process->counters;
	const struct xr_paged_array *samples =
		all ? g_hash_table_lookup(all, GUINT_TO_POINTER(thread->tid)) : NULL;
	const uint64_t first = xr_paged_array_count_below(samples, &start_ns);
	struct xr_time_limits limits = { 0 };

	if (first == xr_paged_array_length(samples))
		return limits;

	const struct thread_sample base = sample_at(samples, first);
	const uint64_t stale_ns = minus(TICK_NS, base.start_ns - start_ns);

	for (uint64_t i = first; i < xr_paged_array_length(samples); i++) {
		const struct thread_sample later = sample_at(samples, i);
		uint64_t after_ns = minus(later.end_ns, end_ns);
		uint64_t cpu_ns = minus(later.values.cpu_ns, base.values.cpu_ns);
		uint64_t queued_ns = minus(later.values.queued_ns, base.values.queued_ns);

		limits.cpu_ns = MAX(limits.cpu_ns, minus(cpu_ns, after_ns + stale_ns));
		limits.queued_ns = MAX(limits.queued_ns, minus(queued_ns, after_ns));
		if (later.start_ns >= end_ns) {
			limits.excludes_faults =
				first > 0 &&
				later.values.major_faults ==
					sample_at(samples, first - 1).values.major_faults;
			break;
		}
	}
	limits.cpu_ns = MIN(limits.cpu_ns, end_ns - start_ns);
	limits.queued_ns = MIN(limits.queued_ns, end_ns - start_ns);
	return limits;
}
