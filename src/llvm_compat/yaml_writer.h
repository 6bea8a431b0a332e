/* yaml_writer.h: YAML in llvm-xray's layout. libyaml's emitter has another, and is far slower. */
#ifndef XR_LLVM_COMPAT_YAML_WRITER_H
#define XR_LLVM_COMPAT_YAML_WRITER_H

#include "symbols/symbols.h"
#include "util/output.h"

/* One line for each sled. */
void xr_yaml_write_map(struct xr_output *out, const struct xr_symbols *symbols, bool symbolize,
		       bool mangled);

#endif
