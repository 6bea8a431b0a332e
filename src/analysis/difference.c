#include "analysis/difference.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

enum {
	TRIMMED_ONE_IN = 5,
	MAX_FREEDOM = 200, /* more makes the margin less than 2% narrower, and costs time */
	BISECTIONS = 40,
};

/* A value, and the key by which it is sorted and trimmed. */
struct ranked {
	double key;
	double value;
};

/* What is left of a sample after trimming. */
struct trimmed {
	unsigned count; /* before trimming */
	unsigned kept;
	double mean;
	double squares; /* the sum of squared deviations */
};

static int by_key(const void *left, const void *right)
{
	double a = ((const struct ranked *)left)->key, b = ((const struct ranked *)right)->key;

	return (a > b) - (a < b);
}

/* Returns the values of `sample`, in rising order and without the NANs, and sets *count. With
 * `minus`, each is the difference of a pair, and the order is that of the pairs' sums. */
static struct ranked *rank(struct xr_sample sample, const double *minus, unsigned *count)
{
	struct ranked *ranked = g_new(struct ranked, sample.count + 1);

	*count = 0;
	for (unsigned i = 0; i < sample.count; i++) {
		double value = sample.values[i], other = minus ? minus[i] : 0;

		if (!isnan(value + other))
			ranked[(*count)++] = (struct ranked){ value + other, value - other };
	}
	qsort(ranked, *count, sizeof(*ranked), by_key);
	return ranked;
}

double xr_sample_median(struct xr_sample sample)
{
	unsigned count;
	g_autofree struct ranked *ranked = rank(sample, NULL, &count);

	return count ? (ranked[count / 2].value + ranked[(count - 1) / 2].value) / 2 : NAN;
}

/* Trimming values by their own size narrows their spread. So for the spread, the trimmed ones count
 * as copies of the largest that is kept (winsorizing). Pairs are trimmed by their sum, which says
 * nothing of their difference, and need no such correction. */
static struct trimmed trim(struct xr_sample sample, const double *minus)
{
	struct trimmed result = { 0 };
	g_autofree struct ranked *ranked = rank(sample, minus, &result.count);
	double sum = 0, centre = 0;

	result.kept = result.count - result.count / TRIMMED_ONE_IN;

	unsigned used = minus ? result.kept : result.count;

	for (unsigned i = 0; i < used; i++) {
		sum += i < result.kept ? ranked[i].value : 0;
		centre += ranked[MIN(i, result.kept - 1)].value;
	}
	for (unsigned i = 0; i < used; i++)
		result.squares += pow(ranked[MIN(i, result.kept - 1)].value - centre / used, 2);
	result.mean = result.kept ? sum / result.kept : NAN;
	return result;
}

/* The squared standard error of the mean. */
static double mean_variance(const struct trimmed *sample)
{
	return sample->kept > 1 ? sample->squares / (sample->kept - 1) / sample->kept : NAN;
}

struct xr_difference xr_difference_unpaired(struct xr_sample before, struct xr_sample after)
{
	struct trimmed a = trim(before, NULL), b = trim(after, NULL);
	struct xr_difference result = { b.mean - a.mean, NAN, .runs = MIN(a.count, b.count) };

	if (!a.kept || !b.kept || a.kept + b.kept < 3)
		return result;
	result.freedom = a.kept + b.kept - 2;

	/* The two estimates agree if the counts do. If not, the pooled one is too small when the
	 * side with fewer runs is the noisier. fmax() ignores the NAN of a single run. */
	double pooled = (a.squares + b.squares) / result.freedom * (1.0 / a.kept + 1.0 / b.kept);

	result.error = sqrt(fmax(pooled, mean_variance(&a) + mean_variance(&b)));
	return result;
}

struct xr_difference xr_difference_paired(struct xr_sample before, struct xr_sample after)
{
	struct trimmed pairs = trim(after, before.values);

	return (struct xr_difference){ pairs.mean, sqrt(mean_variance(&pairs)),
				       pairs.kept ? pairs.kept - 1 : 0, pairs.count };
}

/* The probability that |t| is less than sqrt(freedom) * tan(angle). For a whole number of degrees
 * of freedom, that is a finite series in the angle's cosine. */
static double student_within(double angle, unsigned freedom)
{
	double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;

	for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

double xr_student_quantile(double risk, unsigned freedom)
{
	double low = 0, high = G_PI_2;

	freedom = MIN(freedom, MAX_FREEDOM);
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (student_within(middle, freedom) < 1 - 2 * risk)
			low = middle;
		else
			high = middle;
	}
	return sqrt(freedom) * tan(high);
}

double xr_difference_margin(const struct xr_difference *difference, double risk)
{
	if (isnan(difference->error))
		return NAN;
	return difference->error * xr_student_quantile(risk, difference->freedom);
}

unsigned xr_difference_more_runs(const struct xr_difference *difference, double risk, double target,
				 unsigned limit)
{
	unsigned more = 1;

	/* Steps of about a fifth are fine enough for a forecast. */
	for (; more < limit; more += 1 + more / 5) {
		double growth = 1 + (double)more / difference->runs;
		struct xr_difference later = {
			.error = difference->error / sqrt(growth),
			.freedom = (unsigned)(difference->freedom * growth),
		};

		if (xr_difference_margin(&later, risk) <= target)
			break;
	}
	return MIN(more, limit);
}
