/* function.h: a traced function, as the commands that read a trace see it. */
#ifndef XR_TRACE_FUNCTION_H
#define XR_TRACE_FUNCTION_H

#include "symbols/function_names.h"

/* A function is a place in a module. The processes that load that module share one of these, and so
 * do different builds of it; function_table.h has the rule. Names come from the user's program, and
 * may hold any byte but NUL. */
struct xr_function {
	uint32_t index;	    /* in the trace's `functions` */
	uint32_t id;	    /* the first function id that it had */
	const char *name;   /* demangled; with no symbol "module+0x1a20", or "#17" */
	const char *symbol; /* "" if there is none */
	bool muted;	    /* the overhead budget switched it off, so its counts are partial */
	struct xr_function_names *names;
	const struct xr_module *module; /* the first that had it; may be NULL */

	/* Where it is defined: see sources.h. The path is NULL if that is not known. */
	const char *source_path;
	uint32_t source_line;

	uint8_t matches; /* private to this folder */

	/* Set by xr_calls_read(): see calls.h. */
	uint64_t uncertain_ns;
	uint64_t after_tail_ns;

	/* What people see: the name, and tags that tell it from other functions of that name, as in
	 * "flush [disk.c]". The tags may grow until the end of the first pass. */
	const char *label;
	const char *short_name; /* the label without parameters */
	const char *tags;	/* " [disk.c]", or "" */

	/* Private to this folder. */
	struct xr_function_table *table;
	const char *build; /* the first that had it */
};

#endif
