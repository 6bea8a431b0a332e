/* skip_list.h: writes the files of `report --write-skip` and `--write-attr-list`. They list the
 * functions that cost the most to trace, so that the next run or build can leave them out. */
#ifndef XR_XRAYCTL_COMMANDS_SKIP_LIST_H
#define XR_XRAYCTL_COMMANDS_SKIP_LIST_H

#include "analysis/profile.h"

/* Lists the functions that the overhead budget muted or, if there are none, the short functions
 * that were called most. `skip_path` gets globs for the `skip` option, and `attr_path` a list for
 * clang's -fxray-attr-list. Either path may be NULL. Returns an enum xr_exit. */
int xr_skip_list_write(const struct xr_trace *trace, const struct xr_profile *profile,
		       const char *skip_path, const char *attr_path);

#endif
