/* account.h: the table of `llvm-xray account`: for each function, the number of calls and the
 * percentiles of their durations. */
#ifndef XR_LLVM_COMPAT_ACCOUNT_H
#define XR_LLVM_COMPAT_ACCOUNT_H

#include "analysis/profile.h"
#include "llvm_compat/stats.h"
#include "util/output.h"

/* Start from zeroes, and set the options. Afterwards, free `profile` with xr_profile_fini(). */
struct xr_account {
	struct xr_profile
		profile;    /* first, for xr_profile_join(). Only its durations are filled in */
	uint32_t uncounted; /* from xr_llvm_uncounted() */
	gboolean recursive_only; /* count only the calls that are part of a recursion */
	int sort;		 /* an enum xr_llvm_stat; XR_STAT_NONE is by id, XR_STATS by name */
	int descending;
	int csv;
	uint64_t top; /* the number of rows to write; 0 is all */
};

bool xr_account_read(struct xr_account *account, struct xr_trace *trace, GError **error);
void xr_account_write(struct xr_account *account, const struct xr_trace *trace,
		      struct xr_output *out);

#endif
