/* Compressed traces from the collector's own writer, with each bit flipped in turn. */
#include "fake_segment.h"
#include "suite.h"

enum {
	WRITES = 3,
	CALLS = 8, /* in each write */
};

/* Function 1 runs from the first write to the last, and calls function 2 in each. */
static GString *record(const char *options, enum xr_mode mode)
{
	struct fake fake;
	struct fake_collector collector = { 0 };
	struct fake_thread thread = { { .thread = 1, .tid = 100 }, .tsc = 1000 };
	char *bytes;
	size_t size_bytes;

	fake_open(&fake, options);
	fake.segment.header->mode = mode;
	ck_assert(fake_collector_open(&collector, &fake, true));
	fake_emit(&fake, &thread, xr_fdr_word(1, XR_FDR_ENTER), 1);
	for (uint32_t write = 1; write <= WRITES; write++) {
		for (uint32_t call = 1; call <= CALLS; call++) {
			fake_emit(&fake, &thread, xr_fdr_word(2, XR_FDR_ENTER), 7);
			fake_emit(&fake, &thread, xr_fdr_word(2, XR_FDR_EXIT), 100 * write + call);
		}
		if (write == WRITES)
			fake_emit(&fake, &thread, xr_fdr_word(1, XR_FDR_EXIT), 1);
		ck_assert_int_eq(xr_drain_run(&collector.drain,
					      write == WRITES ? XR_DRAIN_FINAL : XR_DRAIN_STREAM,
					      NULL),
				 0);
	}
	ck_assert(g_file_get_contents(collector.drain.part.path, &bytes, &size_bytes, NULL));
	fake_collector_close(&collector);
	fake_close(&fake);

	GString *file = g_string_new_len(bytes, (gssize)size_bytes);

	g_free(bytes);
	return file;
}

struct outcome {
	bool refused;
	bool warned;
	uint64_t calls;	      /* of function 2 */
	uint64_t total_ticks; /* of those */
	bool outer_is_whole;
};

static void take_call(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct outcome *outcome = data;
	uint64_t ticks = xr_call_duration_ns(call);

	if (call->id == 1) {
		outcome->outer_is_whole = !(call->flags & XR_CALL_PARTIAL);
		return;
	}
	if (call->id != 2 || ticks / 100 - 1 >= WRITES || ticks % 100 - 1 >= CALLS)
		ck_abort_msg("a call of #%u took %" G_GUINT64_FORMAT " ticks", call->id, ticks);
	outcome->calls++;
	outcome->total_ticks += ticks;
}

static struct outcome read_back(const GString *file)
{
	int fd = memfd_create("trace", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	g_assert(write(fd, file->str, file->len) == (ssize_t)file->len);

	struct xr_log *log = xr_log_open(path, XR_FORMAT_ANY, NULL);
	struct outcome outcome = { .refused = !log };

	if (log) {
		GPtrArray *logs = g_ptr_array_new();

		g_ptr_array_add(logs, log);

		struct xr_trace *trace = xr_trace_open(
			xr_series_group(logs), &(struct xr_trace_options){ .in_ticks = true });

		g_assert(xr_calls_read(trace, &(struct xr_call_visitor){ .exit = take_call },
				       &outcome, NULL));
		outcome.warned = trace->warnings->len;
		xr_trace_close(trace);
	}
	close(fd);
	return outcome;
}

static void flip_each_bit(GString *file)
{
	const struct outcome whole = read_back(file);
	uint8_t *bytes = (uint8_t *)file->str;
	size_t refusals = 0;

	ck_assert(!whole.warned && whole.outer_is_whole);
	ck_assert_uint_eq(whole.calls, (uint64_t)WRITES * CALLS);
	for (size_t bit = 0; bit < 8 * file->len; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;

		const struct outcome found = read_back(file);
		bool is_same = found.total_ticks == whole.total_ticks && found.outer_is_whole;

		refusals += found.refused;
		if (!found.refused && !is_same &&
		    (!found.warned || found.outer_is_whole || found.calls < whole.calls - CALLS))
			ck_abort_msg("bit %zu of %zu: %" G_GUINT64_FORMAT
				     " calls, warned %d, whole %d",
				     bit, 8 * file->len, found.calls, found.warned,
				     found.outer_is_whole);
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	/* Only damage to the header's own frame costs the whole file. */
	ck_assert_uint_le(refusals, 2 * sizeof(struct xr_log_header) * 8);
}

START_TEST(a_flipped_bit_costs_one_write_at_most_and_is_reported)
{
	g_autoptr(GString) fdr = record("", XR_MODE_STREAM);
	g_autoptr(GString) basic = record("mode=basic", XR_MODE_BASIC);

	flip_each_bit(fdr);
	flip_each_bit(basic);
}
END_TEST

XR_SUITE(damage, a_flipped_bit_costs_one_write_at_most_and_is_reported)
