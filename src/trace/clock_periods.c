#include "trace/clock_periods.h"

#include "common/units.h"
#include "util/text.h"

#include <math.h>

#define CONSEQUENCE "; calls that may span that are marked, and are in no percentile"

enum {
	MOST_PERIODS = 1000,
	HORIZON_S = 2, /* the collector writes a reading once a second, if it is not held up */
	LEAST_STEP_NS = 500000, /* a suspend or a migration stops every thread for longer */
	RATE_ERROR_ONE_IN = 100,
};

struct clock_scan {
	struct xr_decoder decoder;
	GArray *readings; /* struct xr_clock */
};

/* Saturates, since the numbers come from the file. */
static uint64_t add_ticks(uint64_t ticks, double change)
{
	uint64_t size = (uint64_t)fmin(fabs(change), 0x1p63);

	return change < 0 ? ticks - MIN(ticks, size) : ticks + MIN(UINT64_MAX - ticks, size);
}

uint64_t xr_clock_period_ticks(const struct xr_clock_period *period, uint64_t tsc)
{
	uint64_t ticks = tsc - period->first.readings[XR_CLOCK_TSC];

	return period->scale == 1
		       ? period->first_ticks + ticks
		       : add_ticks(period->first_ticks, (double)(int64_t)ticks * period->scale);
}

uint64_t xr_clock_horizon(const struct xr_clock *reading, double ticks_per_ns)
{
	return add_ticks(reading->readings[XR_CLOCK_TSC], HORIZON_S * XR_NS_PER_S * ticks_per_ns);
}

static const struct xr_clock *reading_at(const GArray *readings, unsigned index)
{
	return &g_array_index(readings, struct xr_clock, index);
}

/* Each part repeats the readings around earlier jumps, so keep only those that are new. */
static bool collect_reading(struct xr_decoder *decoder, const struct xr_event *event)
{
	GArray *readings = ((struct clock_scan *)decoder)->readings;
	struct xr_note note;

	if (event->kind != XR_EV_CUSTOM || event->tid != XR_NOTE_TID ||
	    xr_note_parse(event->data, event->size_bytes, &note) != 0 || note.type != XR_NOTE_CLOCK)
		return true;

	struct xr_clock clock = xr_clock_of_note(&note);

	if (!readings->len || xr_clock_change(reading_at(readings, readings->len - 1), &clock,
					      XR_CLOCK_MONOTONIC_NS) > 0)
		g_array_append_val(readings, clock);
	return true;
}

/* If the counter restarted before any collector read it, the process note is the reading before
 * the jump. It has only the real time, from which the other clocks are estimated. */
static void prepend_start(GArray *readings, const struct xr_series *series)
{
	struct xr_clock start = *reading_at(readings, 0);
	uint64_t now_ns = start.readings[XR_CLOCK_REALTIME_NS];
	uint64_t age_ns = now_ns - MIN(now_ns, series->numbers[XR_PROCESS_START_NS]);

	if (start.readings[XR_CLOCK_TSC] >= series->numbers[XR_PROCESS_START_TSC])
		return;
	for (unsigned i = 0; i < XR_CLOCK_NUMBERS; i++)
		start.readings[i] -= age_ns;
	start.readings[XR_CLOCK_TSC] = series->numbers[XR_PROCESS_START_TSC];
	g_array_prepend_val(readings, start);
}

static GArray *collect_readings(const struct xr_series *series)
{
	struct clock_scan scan = { { .emit = collect_reading },
				   g_array_new(FALSE, FALSE, sizeof(struct xr_clock)) };

	for (unsigned i = 0; series->has_notes && i < series->logs->len; i++) {
		/* The pass that called us is decoding one of these logs, and reports any error. */
		struct xr_log log = xr_log_twin(series->logs->pdata[i]);

		xr_log_decode(&log, &scan.decoder, NULL);
	}
	if (scan.readings->len)
		prepend_start(scan.readings, series);
	return scan.readings;
}

/* Release 0.1.0 measured a header's rate across jumps. Two intervals that agree outweigh it. */
static double first_rate(const GArray *readings, double header_rate)
{
	if (readings->len < 3)
		return header_rate;

	struct xr_clock_track track = { .first = *reading_at(readings, 0),
					.last = *reading_at(readings, 0) };

	return !xr_clock_track_add(&track, reading_at(readings, 1)) && track.ticks_per_ns > 0 &&
			       !xr_clock_kept_rate(&track.first, &track.last, header_rate) &&
			       !xr_clock_track_add(&track, reading_at(readings, 2))
		       ? track.ticks_per_ns
		       : header_rate;
}

static struct xr_formatted format_ns(double ns)
{
	return xr_format_ns(add_ticks(0, fabs(ns)));
}

struct division {
	GArray *periods;
	GPtrArray *warnings;
	uint64_t start_tsc;
	double ticks_per_ns; /* of corrected ticks */
};

static struct xr_clock_period *newest(const struct division *self)
{
	return &g_array_index(self->periods, struct xr_clock_period, self->periods->len - 1);
}

static struct xr_formatted format_age(const struct division *self, uint64_t ticks)
{
	return format_ns((double)(ticks - MIN(ticks, self->start_tsc)) / self->ticks_per_ns);
}

/* Gives the newest period the rate that was measured in it. */
static void set_rate(const struct division *self, double ticks_per_ns)
{
	struct xr_clock_period *period = newest(self);
	const uint64_t first_tsc = period->first.readings[XR_CLOCK_TSC];

	if (fabs(ticks_per_ns - self->ticks_per_ns) * RATE_ERROR_ONE_IN <= self->ticks_per_ns)
		return;
	period->scale = self->ticks_per_ns / ticks_per_ns;
	/* A faster counter has come from further down by its first reading. */
	if (period->scale < 1)
		period->lowest_tsc = add_ticks(
			first_tsc, -(double)(first_tsc - period->lowest_tsc) / period->scale);
	g_ptr_array_add(
		self->warnings,
		g_strdup_printf(
			"the time stamp counter ran at %.4g GHz, not %.4g GHz, %s after the "
			"process started; times are corrected for that from there on",
			ticks_per_ns, self->ticks_per_ns,
			format_age(self, period->first_ticks).text));
}

static void describe_jump(const struct division *self, double jump_ns, double suspended_ns)
{
	struct xr_formatted age = format_age(self, newest(self)->first_ticks);

	g_ptr_array_add(
		self->warnings,
		suspended_ns > 0
			? g_strdup_printf("the machine was suspended for %s, about %s after the "
					  "process started, "
					  "which times leave out" CONSEQUENCE,
					  format_ns(suspended_ns).text, age.text)
			: g_strdup_printf("the time stamp counter jumped %s by %s, about %s after "
					  "the process "
					  "started, which times are corrected for" CONSEQUENCE,
					  jump_ns < 0 ? "back" : "forward", format_ns(jump_ns).text,
					  age.text));
}

/* Ends the newest period, and begins one, at a jump between these readings. */
static void add_jump(const struct division *self, const struct xr_clock *before,
		     const struct xr_clock *after, double ticks_per_ns)
{
	const double elapsed_ns = xr_clock_change(before, after, XR_CLOCK_MONOTONIC_NS);
	const double jump_ns =
		xr_clock_change(before, after, XR_CLOCK_TSC) / ticks_per_ns - elapsed_ns;
	const double tolerance_ns = xr_clock_tolerance_ns(elapsed_ns);
	const double window_ticks = (elapsed_ns + tolerance_ns) * ticks_per_ns;
	const double least_ns = jump_ns - fmin(tolerance_ns, fabs(jump_ns) / 8);

	set_rate(self, ticks_per_ns);
	newest(self)->highest_tsc = add_ticks(before->readings[XR_CLOCK_TSC], window_ticks);

	const struct xr_clock_period period = {
		.first = *after,
		.first_ticks = add_ticks(
			xr_clock_period_ticks(newest(self), before->readings[XR_CLOCK_TSC]),
			elapsed_ns * self->ticks_per_ns),
		.scale = 1,
		.lowest_tsc = add_ticks(after->readings[XR_CLOCK_TSC], -window_ticks),
		.went_back = jump_ns < -LEAST_STEP_NS,
		.is_vague = fabs(jump_ns) <= elapsed_ns + 2 * tolerance_ns,
		.least_step = add_ticks(0, fmax(least_ns, LEAST_STEP_NS) * ticks_per_ns),
	};

	g_array_append_val(self->periods, period);
	describe_jump(self, jump_ns, xr_clock_suspended_ns(before, after));
}

static void divide(const struct division *self, const GArray *readings)
{
	const struct xr_clock *first = reading_at(readings, 0);
	struct xr_clock_track track = { *first, *first, first_rate(readings, self->ticks_per_ns),
					false };

	newest(self)->first = *first;
	newest(self)->first_ticks = first->readings[XR_CLOCK_TSC];
	newest(self)->lowest_tsc = add_ticks(self->start_tsc, -LEAST_STEP_NS * self->ticks_per_ns);
	for (unsigned i = 1; i < readings->len && self->periods->len < MOST_PERIODS; i++)
		if (xr_clock_track_add(&track, reading_at(readings, i)))
			add_jump(self, reading_at(readings, i - 1), &track.last,
				 track.ticks_per_ns);
	set_rate(self, track.ticks_per_ns);
	newest(self)->highest_tsc = xr_clock_horizon(&track.last, track.ticks_per_ns);
}

GArray *xr_clock_periods_read(const struct xr_series *series, GPtrArray *warnings)
{
	const struct xr_clock_period whole = { .scale = 1, .highest_tsc = UINT64_MAX };
	const struct division self = { g_array_new(FALSE, FALSE, sizeof(whole)), warnings,
				       series->numbers[XR_PROCESS_START_TSC],
				       (double)xr_series_rate(series) / XR_NS_PER_S };
	g_autoptr(GArray) readings = collect_readings(series);

	g_array_append_val(self.periods, whole);
	if (readings->len)
		divide(&self, readings);
	return self.periods;
}
