/* logs.h: the body of the targets that read a log. Whatever the bytes, calls nest, their times add
 * up, and a second pass sees what the first saw. */
#ifndef XR_TESTS_FUZZ_LOGS_H
#define XR_TESTS_FUZZ_LOGS_H

#include "analysis/profile.h"
#include "memory_file.h"
#include "trace/series.h"

struct tally {
	struct xr_profile profile;
	uint64_t open_calls;
};

static void on_enter(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	const struct xr_call *parent = xr_call_parent(call);

	assert(!parent || (parent->user == call->depth && parent->start_ns <= call->start_ns));
	call->user = call->depth + 1;
	((struct tally *)data)->open_calls++;
}

static void on_exit_call(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct tally *tally = data;

	assert(call->user == call->depth + 1 && call->start_ns <= call->end_ns);
	assert(call->self_ns <= xr_call_duration_ns(call));
	assert(call->hidden_ns <= xr_call_duration_ns(call) - call->self_ns);
	tally->open_calls--;
	xr_profile_add_exit(&tally->profile, thread, call);
}

static void on_marker(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
		      const struct xr_marker *marker)
{
	g_free(g_memdup2(marker->event->data, marker->event->size_bytes));
	assert(!marker->call || marker->call->user == marker->call->depth + 1);
}

static bool read_calls(struct xr_trace *trace)
{
	static const struct xr_call_visitor visitor = { on_enter, on_exit_call,
							xr_profile_add_stray_exit,
							.marker = on_marker };
	struct tally tally = { 0 };
	bool good = xr_calls_read(trace, &visitor, &tally, NULL);

	assert(!good || tally.open_calls == 0);
	for (uint32_t i = 0; i < tally.profile.count; i++) {
		struct xr_histogram *durations = &tally.profile.stats[i].durations;

		assert(xr_histogram_percentile(durations, 50) <= durations->max);
	}
	xr_profile_fini(&tally.profile);
	return good;
}

static void read_log(const uint8_t *data, size_t size, enum xr_log_format unless)
{
	struct xr_log *log = xr_log_open(memory_file(data, size), XR_FORMAT_ANY, NULL);

	if (!log || log->format == unless) {
		xr_log_close(log);
		return;
	}

	GPtrArray *logs = g_ptr_array_new();

	g_ptr_array_add(logs, log);

	struct xr_trace *trace =
		xr_trace_open(xr_series_group(logs), &(struct xr_trace_options){ 0 });

	if (read_calls(trace)) {
		uint64_t events = trace->counts.events;

		trace->options.selection = (struct xr_selection){
			.from_ns = 10, .to_ns = 100000, .min_duration_ns = 3, .max_depth = 3
		};
		assert(read_calls(trace) && trace->counts.events == events);
	}
	xr_trace_close(trace);
}

#endif
