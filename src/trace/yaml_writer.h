/* yaml_writer.h: YAML in llvm-xray's layout. libyaml's emitter has another, and is far slower. */
#ifndef XR_TRACE_YAML_WRITER_H
#define XR_TRACE_YAML_WRITER_H

#include "trace/output.h"
#include "trace/symbols.h"

/* One line for each sled. */
void xr_yaml_write_map(struct xr_output *out, const struct xr_symbols *symbols, bool symbolize,
		       bool mangled);

#endif
