/* fdr_dump.h: prints an FDR log record by record, as `llvm-xray fdr-dump` does. */
#ifndef XR_LLVM_COMPAT_FDR_DUMP_H
#define XR_LLVM_COMPAT_FDR_DUMP_H

#include "format/log.h"
#include "util/output.h"

/* With `verify`, it groups the records by block, and fails at the first one that breaks a rule of
 * the format, naming its offset. Otherwise it skips damage, and describes that in log->damage. */
bool xr_fdr_dump(struct xr_log *log, struct xr_output *out, bool verify, GError **error);

#endif
