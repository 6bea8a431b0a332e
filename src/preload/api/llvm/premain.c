/* premain.c: applies XRAY_OPTIONS before main(), for a program that is linked with this library in
 * place of LLVM's runtime. A preloaded library ignores the variable: it is then meant for the copy
 * of LLVM's runtime that the program may contain. */
#include "preload/api/llvm/flags.h"
#include "preload/api/llvm/recorder.h"
#include "preload/event/state.h"
#include "preload/loader/message.h"
#include "preload/loader/modules.h"

#include <string.h>

static void select_mode(const struct xr_flags *flags)
{
	const char *mode = flags->mode;

	if (!*mode && flags->numbers[XR_FLAG_SELECT_FDR])
		mode = XR_LLVM_FDR_MODE;
	else if (!*mode && flags->numbers[XR_FLAG_SELECT_BASIC])
		mode = XR_LLVM_BASIC_MODE;
	if (*mode && __xray_log_select_mode(mode) != XR_LLVM_REGISTERED)
		xr_say("XRAY_OPTIONS: xray_mode takes " XR_LLVM_BASIC_MODE " or " XR_LLVM_FDR_MODE
		       ", not '%s'",
		       mode);
	/* The program initializes an FDR log itself, because it passes the log's options. */
	if (strcmp(mode, XR_LLVM_BASIC_MODE) == 0)
		__xray_log_init_mode(mode, "");
}

__attribute__((constructor)) void __xray_init(void)
{
	static _Atomic bool is_done;

	xr_modules_scan(0);
	if (!xr_config.started || !xr_config.linked || atomic_exchange(&is_done, true))
		return;

	const struct xr_flags *flags = xr_flags_runtime();

	/* For libraries that are loaded later. The first log's segment takes a copy. */
	if (flags->numbers[XR_FLAG_PATCH_PREMAIN])
		xr_selection_copy.selection.policy = XR_POLICY_ALL;
	select_mode(flags);
	if (flags->numbers[XR_FLAG_PATCH_PREMAIN])
		__xray_patch();
}
