/* options.h: the parser of XRAYD_OPTIONS, the environment variable that configures the tracing of
 * one process with words such as "mode=flight buffer=8M". The library copies the text into the
 * process's shared memory segment, where the collector and xrayctl parse it with this same code.
 * Nothing here allocates, so the library can use it while the program starts.
 *
 * To add an option:
 *   1. Add a field to struct xr_options. If its default is not 0, set it in xr_options_init().
 *   2. In options.c, add a name to enum key, a row to xr_option_keys and a case to set() (or to
 *      set_choice(), if the value is one of a list of words). `help=1`, the flag of
 *      `xrayctl record` and its shell completion all come from that row.
 *   3. Use the field: in the library from preload/loader/startup.c, and in the collector as
 *      view->options (tracee/view.h).
 *   4. Describe it in man/libxraypreload.7 and man/xrayctl-record.1. A test checks for both.
 *
 * A flag that configures a collector, such as --compress, goes in collector/worker/settings.c. */
#ifndef XR_COMMON_OPTIONS_H
#define XR_COMMON_OPTIONS_H

#include "common/value_plan.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XR_OPTIONS_VARIABLE "XRAYD_OPTIONS"
#define XR_DEFAULT_OUT "xray.data"

enum {
	XR_OPTIONS_BYTES = 2048, /* of the whole text, with its NUL */
	XR_MIN_BUFFER_BYTES = 64 << 10,
	XR_MAX_BUFFER_BYTES = 1 << 30,
};

/* In these three enums, 0 means that the option was not given, or is "auto". */
enum xr_mode {
	XR_MODE_STREAM = 1,
	XR_MODE_FLIGHT,
	XR_MODE_BASIC
};
enum xr_when_full {
	XR_FULL_WAIT = 1,
	XR_FULL_OVERWRITE
};
enum xr_clock_source {
	XR_CLOCK_IS_TSC = 1,
	XR_CLOCK_IS_MONOTONIC
};

struct xr_options {
	enum xr_mode mode;
	enum xr_when_full when_full;
	enum xr_clock_source clock;
	enum xr_pointer_policy pointer_policy;
	bool start_off;
	bool waits;
	bool exact_cpu;
	bool own_rseq;
	bool no_collector;
	bool help;
	bool caps_buffer; /* the text has a `buffer`, so it does not grow with the threads */
	/* The values of repeatable options are not stored here. Read them with xr_options_next().
	 */
	bool selects;  /* the text has an `only` or a `skip` */
	bool triggers; /* the text has a `trigger` */
	bool captures; /* the text has an `args` */
	uint64_t buffer_bytes;
	uint64_t min_duration_ns;
	uint64_t max_depth;
	uint64_t budget_ppm;
	char out[XR_OPTIONS_BYTES];
};

struct xr_option_key {
	const char *name;
	const char *value; /* the syntax of the value, as help and error messages show it */
	const char *help;
};

/* Every option. The last row has a NULL name. */
extern const struct xr_option_key xr_option_keys[];

struct xr_option_word {
	char key[XR_OPTIONS_BYTES];   /* in lower case, with '_' for '-' */
	char value[XR_OPTIONS_BYTES]; /* without its quotes */
	const char *fault;	      /* NULL, or what is wrong with the word's syntax */
};

/* Reads the key=value word at *text, and advances *text past it. Returns false if there is none. */
bool xr_options_next(const char **text, struct xr_option_word *word);

/* Sets every option to its default. */
void xr_options_init(struct xr_options *options);

/* Sets one option. Returns 0, -ENOENT for an unknown key, or -EINVAL for a bad value. In the last
 * case, *expected is the syntax that the key accepts. */
int xr_options_set(struct xr_options *options, const char *key, const char *value,
		   const char **expected);

/* Applies every valid word of `text`. For each invalid word it calls `complain`, unless that is
 * NULL, with a one-line message. An invalid `start` counts as start=off. */
void xr_options_parse(struct xr_options *options, const char *text,
		      void (*complain)(const char *message));

/* Splits a trigger's value, FUNCTION@DURATION, into the length of FUNCTION and the duration.
 * Returns 0 or -EINVAL. */
int xr_options_trigger(const char *value, size_t *glob_bytes, uint64_t *duration_ns);

#endif
