/* difference.h: the statistics of a comparison. From one figure's value in each run before and
 * after a change, it estimates the difference of the means, with a confidence interval from
 * Student's t distribution.
 *
 * Whatever disturbs a run adds time to it, so the largest fifth of the values is trimmed. */
#ifndef XR_ANALYSIS_DIFFERENCE_H
#define XR_ANALYSIS_DIFFERENCE_H

/* One value for each run. A NAN is a run that has no value, and is left out. */
struct xr_sample {
	const double *values;
	unsigned count;
};

struct xr_difference {
	double mean;	  /* after minus before */
	double error;	  /* the standard error of that; NAN if there are too few runs to know it */
	unsigned freedom; /* degrees of freedom */
	unsigned runs;	  /* of the side that has fewer */
};

/* NAN if there are no values. */
double xr_sample_median(struct xr_sample sample);

/* Treats the runs as independent (Yuen's test). One side may have a single run: it is then taken to
 * be as noisy as the other. */
struct xr_difference xr_difference_unpaired(struct xr_sample before, struct xr_sample after);

/* Subtracts each run from the one at the same index, so that what affected both cancels. The two
 * counts must be equal. */
struct xr_difference xr_difference_paired(struct xr_sample before, struct xr_sample after);

/* The true difference is below mean - margin with probability `risk`, and above mean + margin with
 * the same. NAN if the error is unknown. */
double xr_difference_margin(const struct xr_difference *difference, double risk);

/* About how many more runs of each side would bring that margin down to `target`, if they were as
 * noisy as these. From 1 to `limit`. */
unsigned xr_difference_more_runs(const struct xr_difference *difference, double risk, double target,
				 unsigned limit);

/* The value that Student's t exceeds with probability `risk`, which is at most 0.5. */
double xr_student_quantile(double risk, unsigned freedom);

#endif
