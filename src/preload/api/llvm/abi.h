/* abi.h: the functions of LLVM's XRay runtime, declared with our own types, for programs that link
 * this library in its place. Names, numbers and layouts are fixed by the programs that use LLVM's
 * headers. xrayd-llvm-api(7) says what each call does. */
#ifndef XR_PRELOAD_API_LLVM_ABI_H
#define XR_PRELOAD_API_LLVM_ABI_H

#include "preload/event/dispatch.h"
#include "preload/event/sys.h"

#define XR_LLVM_BASIC_MODE "xray-basic"
#define XR_LLVM_FDR_MODE "xray-fdr"

enum xr_llvm_patching {
	XR_LLVM_NOT_INITIALIZED = 0,
	XR_LLVM_SUCCESS = 1,
	XR_LLVM_ONGOING = 2,
	XR_LLVM_FAILED = 3,
};

enum xr_llvm_log_state {
	XR_LLVM_UNINITIALIZED = 0,
	XR_LLVM_INITIALIZING = 1,
	XR_LLVM_INITIALIZED = 2,
	XR_LLVM_FINALIZING = 3,
	XR_LLVM_FINALIZED = 4,
};

enum xr_llvm_flush {
	XR_LLVM_NOT_FLUSHING = 0,
	XR_LLVM_FLUSHING = 1,
	XR_LLVM_FLUSHED = 2,
};

enum xr_llvm_registration {
	XR_LLVM_REGISTERED = 0,
	XR_LLVM_DUPLICATE_MODE = 1,
	XR_LLVM_MODE_NOT_FOUND = 2,
	XR_LLVM_INCOMPLETE_MODE = 3,
};

struct xr_llvm_log {
	enum xr_llvm_log_state (*init)(size_t, size_t, void *config, size_t config_bytes);
	enum xr_llvm_log_state (*finalize)(void);
	xr_handler on_call;
	enum xr_llvm_flush (*flush)(void);
};

struct xr_llvm_buffer {
	const void *data;
	size_t size;
};

typedef struct xr_llvm_buffer (*xr_llvm_iterator)(struct xr_llvm_buffer previous);

/* handlers.c */
XR_EXPORT int __xray_set_handler(xr_handler handler);
XR_EXPORT int __xray_set_handler_arg1(xr_handler handler);
XR_EXPORT int __xray_set_customevent_handler(xr_handler handler);
XR_EXPORT int __xray_set_typedevent_handler(xr_handler handler);
XR_EXPORT int __xray_remove_handler(void);
XR_EXPORT int __xray_remove_handler_arg1(void);
XR_EXPORT int __xray_remove_customevent_handler(void);
XR_EXPORT int __xray_remove_typedevent_handler(void);
XR_EXPORT uint16_t __xray_register_event_type(const char *name);

/* patching.c */
XR_EXPORT enum xr_llvm_patching __xray_patch(void);
XR_EXPORT enum xr_llvm_patching __xray_unpatch(void);
XR_EXPORT enum xr_llvm_patching __xray_patch_object(int32_t object);
XR_EXPORT enum xr_llvm_patching __xray_unpatch_object(int32_t object);
XR_EXPORT enum xr_llvm_patching __xray_patch_function(int32_t packed);
XR_EXPORT enum xr_llvm_patching __xray_unpatch_function(int32_t packed);
XR_EXPORT enum xr_llvm_patching __xray_patch_function_in_object(int32_t id, int32_t object);
XR_EXPORT enum xr_llvm_patching __xray_unpatch_function_in_object(int32_t id, int32_t object);

/* functions.c */
XR_EXPORT uintptr_t __xray_function_address(int32_t packed);
XR_EXPORT uintptr_t __xray_function_address_in_object(int32_t id, int32_t object);
XR_EXPORT size_t __xray_max_function_id(void);
XR_EXPORT size_t __xray_max_function_id_in_object(int32_t object);
XR_EXPORT size_t __xray_num_objects(void);
XR_EXPORT int32_t __xray_pack_id(int32_t id, int32_t object);
XR_EXPORT int32_t __xray_unpack_function_id(int32_t packed);
XR_EXPORT int32_t __xray_unpack_object_id(int32_t packed);

/* modes.c */
XR_EXPORT enum xr_llvm_registration __xray_log_register_mode(const char *name,
							     struct xr_llvm_log log);
XR_EXPORT enum xr_llvm_registration __xray_log_select_mode(const char *name);
XR_EXPORT const char *__xray_log_get_current_mode(void);
XR_EXPORT void __xray_set_log_impl(struct xr_llvm_log log);
XR_EXPORT void __xray_remove_log_impl(void);
XR_EXPORT enum xr_llvm_log_state __xray_log_init(size_t buffer_bytes, size_t buffers, void *config,
						 size_t config_bytes);
XR_EXPORT enum xr_llvm_log_state __xray_log_init_mode(const char *name, const char *config);
XR_EXPORT enum xr_llvm_log_state __xray_log_init_mode_bin(const char *name, const char *config,
							  size_t config_bytes);
XR_EXPORT enum xr_llvm_log_state __xray_log_finalize(void);
XR_EXPORT enum xr_llvm_flush __xray_log_flushLog(void);
XR_EXPORT void __xray_log_set_buffer_iterator(xr_llvm_iterator iterator);
XR_EXPORT void __xray_log_remove_buffer_iterator(void);
XR_EXPORT enum xr_llvm_flush
__xray_log_process_buffers(void (*process)(const char *mode, struct xr_llvm_buffer buffer));

/* premain.c */
XR_EXPORT void __xray_init(void);

#endif
