/* flags.h: the parser of the environment variables that configure LLVM's XRay runtime:
 * XRAY_OPTIONS, XRAY_FDR_OPTIONS and XRAY_BASIC_OPTIONS. It follows LLVM's syntax and defaults, and
 * allocates nothing. xrayd's own options are in common/options.h. */
#ifndef XR_PRELOAD_API_LLVM_FLAGS_H
#define XR_PRELOAD_API_LLVM_FLAGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum xr_flag_group {
	XR_FLAGS_RUNTIME,
	XR_FLAGS_FDR,
	XR_FLAGS_BASIC,
};

/* Those before XR_FLAG_NUMBERS are indexes into xr_flags.numbers, where a boolean is 0 or 1. */
enum xr_flag {
	XR_FLAG_IGNORED,
	XR_FLAG_HELP,
	XR_FLAG_VERBOSITY,
	XR_FLAG_PATCH_PREMAIN,
	XR_FLAG_SELECT_BASIC,
	XR_FLAG_SELECT_FDR,
	XR_FLAG_FDR_THRESHOLD_US,
	XR_FLAG_BUFFER_BYTES,
	XR_FLAG_BUFFERS,
	XR_FLAG_NO_FILE,
	XR_FLAG_BASIC_THRESHOLD_US,
	XR_FLAG_MAX_DEPTH,
	XR_FLAG_NUMBERS,

	XR_FLAG_MODE = XR_FLAG_NUMBERS,
	XR_FLAG_FILE_BASE,
};

enum {
	XR_FLAG_TEXT_BYTES = 512
};

struct xr_flags {
	uint64_t numbers[XR_FLAG_NUMBERS];
	char mode[XR_FLAG_TEXT_BYTES];
	char file_base[XR_FLAG_TEXT_BYTES];
};

/* Returns the defaults with XRAY_OPTIONS applied. It reads the variable only at the first call,
 * which the library's constructor makes. */
const struct xr_flags *xr_flags_runtime(void);

/* Applies the group's variable, and then `config`, which ends at a NUL or after `config_bytes`.
 * Each unknown key or bad value gets a line on stderr. Returns false if a value was bad. */
bool xr_flags_read(struct xr_flags *flags, enum xr_flag_group group, const char *config,
		   size_t config_bytes);

#endif
