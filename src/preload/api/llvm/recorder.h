/* recorder.h: LLVM's two built-in log modes, xray-basic and xray-fdr, implemented with xrayd's
 * shared memory buffer and collector. The modes share one log, so
 * starting one ends the other. Any thread may call them. A call that overlaps another changes
 * nothing, and returns the status for work in progress. */
#ifndef XR_PRELOAD_API_LLVM_RECORDER_H
#define XR_PRELOAD_API_LLVM_RECORDER_H

#include "preload/api/llvm/abi.h"

extern const struct xr_llvm_log xr_recorder_basic;
extern const struct xr_llvm_log xr_recorder_fdr;

/* The buffer iterator that xray-fdr installs. It is only a marker, and is never called: when it is
 * installed, __xray_log_process_buffers() calls xr_recorder_process(). */
struct xr_llvm_buffer xr_recorder_iterator(struct xr_llvm_buffer previous);

/* Calls `process` for each buffer of the finalized log, if any. It may overlap any other call. */
void xr_recorder_process(const char *mode, void (*process)(const char *, struct xr_llvm_buffer));

#endif
