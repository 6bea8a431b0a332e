/* recorder.h: LLVM's two built-in modes, on our rings and our collector. They share one log, so
 * starting one ends the other. Any thread may call them. A call that overlaps another changes
 * nothing, and returns the status for work in progress. */
#ifndef XR_PRELOAD_API_LLVM_RECORDER_H
#define XR_PRELOAD_API_LLVM_RECORDER_H

#include "preload/api/llvm/abi.h"

#define XR_LLVM_BASIC_MODE "xray-basic"
#define XR_LLVM_FDR_MODE "xray-fdr"

extern const struct xr_llvm_log xr_recorder_basic;
extern const struct xr_llvm_log xr_recorder_fdr;

/* Stands for xr_recorder_process(), as the iterator of xray-fdr. It is never called. */
struct xr_llvm_buffer xr_recorder_iterator(struct xr_llvm_buffer previous);

/* Passes on all buffers of the finalized log, if there is one. It may overlap any other call. */
void xr_recorder_process(const char *mode, void (*process)(const char *, struct xr_llvm_buffer));

#endif
