/* function.h: a traced function, as the commands that read a trace see it. */
#ifndef XR_TRACE_FUNCTION_H
#define XR_TRACE_FUNCTION_H

#include <stdbool.h>
#include <stdint.h>

/* Functions that have the same name share one of these, across all processes. Names come from the
 * user's program, and may hold any byte but NUL. */
struct xr_function {
	uint32_t index;	  /* in the trace's `functions` */
	uint32_t id;	  /* the first function id that had this name */
	char *name;	  /* demangled; with no symbol "module+0x1a20", or "#17" */
	char *short_name; /* without parameters */
	char *symbol;	  /* "" if there is none */
	bool muted;	  /* the overhead budget switched it off, so its counts are partial */

	/* Private to calls.c. */
	uint8_t matches;
	uint32_t open_calls;
};

/* Whether `glob` matches the function's name, with or without parameters, or is its symbol. */
bool xr_function_matches(const struct xr_function *function, const char *glob);

#endif
