/* convert.h: writes a trace in the formats of `llvm-xray convert`, and as an FDR log. */
#ifndef XR_LLVM_COMPAT_CONVERT_H
#define XR_LLVM_COMPAT_CONVERT_H

#include "trace/trace.h"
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
	bool sort; /* by time, across threads; an FDR log has no such order */
	bool symbolize;
	bool mangled;
};

/* What the format has no room for is told in the trace's warnings. */
bool xr_convert(const struct xr_conversion *conversion, GError **error);

/* The rest is for the writers. */
struct xr_writer {
	const struct xr_conversion *conversion;
	struct xr_log_header header;
	GError *error;

	/* Events of the kinds up to XR_EV_TYPED, one by one. Returns false to stop. */
	bool (*write)(void *writer, struct xr_thread *thread, const struct xr_event *event);
};

bool xr_writer_run(struct xr_writer *writer, GError **error);

/* The function's id, or with `symbolize` its name, for g_free(). */
char *xr_conversion_name(const struct xr_conversion *conversion,
			 const struct xr_function *function);

bool xr_convert_to_basic(struct xr_writer writer, GError **error);
bool xr_convert_to_fdr(struct xr_writer writer, GError **error);
bool xr_convert_to_yaml(struct xr_writer writer, GError **error);
bool xr_convert_to_trace_event(struct xr_writer writer, GError **error);

#endif
