/* options.h: XRAYD_OPTIONS, which is key=value words. The library, the collector and xrayctl all
 * read the same text, so they cannot disagree. Nothing here allocates. */
#ifndef XR_COMMON_OPTIONS_H
#define XR_COMMON_OPTIONS_H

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

/* In each of these, 0 leaves the choice to the collector or the machine. */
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
	bool start_off;
	bool exact_cpu;
	bool no_collector;
	bool help;
	bool selects;  /* there is an `only` or a `skip`: walk the words for them */
	bool triggers; /* likewise */
	uint64_t buffer_bytes;
	uint64_t min_duration_ns;
	uint64_t max_depth;
	uint64_t budget_ppm;
	char out[XR_OPTIONS_BYTES];
};

struct xr_option_key {
	const char *name;
	const char *value; /* its form, for help and for errors */
	const char *help;
};

/* Ends with a NULL name. */
extern const struct xr_option_key xr_option_keys[];

struct xr_option_word {
	char key[XR_OPTIONS_BYTES];
	char value[XR_OPTIONS_BYTES]; /* without its quotes */
	const char *fault;	      /* NULL, or what is wrong with the word's syntax */
};

/* Reads the word at *text and steps past it. False at the end. */
bool xr_options_next(const char **text, struct xr_option_word *word);

void xr_options_init(struct xr_options *options);

/* Returns 0, -ENOENT for an unknown key, or -EINVAL with the form it takes in *expected. */
int xr_options_set(struct xr_options *options, const char *key, const char *value,
		   const char **expected);

/* Applies every good word, and passes one line about each bad one to `complain`, if not NULL. */
void xr_options_parse(struct xr_options *options, const char *text,
		      void (*complain)(const char *message));

/* Splits FUNCTION@DURATION. Returns 0 or -EINVAL. */
int xr_options_trigger(const char *value, size_t *glob_bytes, uint64_t *duration_ns);

#endif
