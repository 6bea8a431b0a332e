/* skip_list.h: the functions that are not worth tracing, as files that leave them out next time. */
#ifndef XR_XRAYCTL_COMMANDS_SKIP_LIST_H
#define XR_XRAYCTL_COMMANDS_SKIP_LIST_H

#include "analysis/profile.h"

/* The muted functions, or with none muted the hottest short ones: as globs for the `skip` option,
 * and as a list for clang's -fxray-attr-list. Either path may be NULL. Returns an enum xr_exit. */
int xr_skip_list_write(const struct xr_trace *trace, const struct xr_profile *profile,
		       const char *skip_path, const char *attr_path);

#endif
