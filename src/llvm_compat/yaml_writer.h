/* yaml_writer.h: writes traces and instrumentation maps as YAML, in llvm-xray's layout. It does not
 * use libyaml's emitter, which lays YAML out differently and is far slower. */
#ifndef XR_LLVM_COMPAT_YAML_WRITER_H
#define XR_LLVM_COMPAT_YAML_WRITER_H

#include "symbols/symbols.h"
#include "util/output.h"

/* Writes the map as `llvm-xray extract` does: one line for each sled. */
void xr_yaml_write_map(struct xr_output *out, const struct xr_symbols *symbols, bool symbolize,
		       bool mangled);

#endif
