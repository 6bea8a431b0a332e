/* convert.h: writes a trace in the formats of `llvm-xray convert` (a basic log, YAML, or Chrome's
 * JSON), or as an FDR log. */
#ifndef XR_LLVM_COMPAT_CONVERT_H
#define XR_LLVM_COMPAT_CONVERT_H

#include "llvm_compat/sorter.h"
#include "util/output.h"

enum xr_convert_format {
	XR_CONVERT_RAW,
	XR_CONVERT_YAML,
	XR_CONVERT_TRACE_EVENT,
	XR_CONVERT_FDR,
};

struct xr_conversion {
	struct xr_trace *trace;
	struct xr_output *out;
	enum xr_convert_format format;
	bool sort;	/* order the events of all threads by time; ignored for an FDR log */
	bool symbolize; /* write names in place of function ids */
	bool mangled;	/* do not demangle those names */
};

/* Adds a warning to the trace for whatever the format cannot hold. */
bool xr_convert(const struct xr_conversion *conversion, GError **error);

/* The rest is for the files that implement a format. Each makes this the first member of its own
 * state, sets `write`, and calls xr_writer_run(). */
struct xr_writer {
	const struct xr_conversion *conversion;
	struct xr_log_header header;
	GError *error;
	xr_event_sink *write; /* gets single events, of the kinds up to XR_EV_TYPED */
};

/* Reads the trace, sorts its events if that was asked for, and passes each to writer->write. */
bool xr_writer_run(struct xr_writer *writer, GError **error);

/* The function's id, or with `symbolize` its name, for g_free(). */
char *xr_conversion_name(const struct xr_conversion *conversion,
			 const struct xr_function *function);

bool xr_convert_to_basic(struct xr_writer writer, GError **error);
bool xr_convert_to_fdr(struct xr_writer writer, GError **error);
bool xr_convert_to_yaml(struct xr_writer writer, GError **error);
bool xr_convert_to_trace_event(struct xr_writer writer, GError **error);

#endif
