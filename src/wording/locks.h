/* locks.h: puts what is known of a wait for a lock into words. */
#ifndef XR_WORDING_LOCKS_H
#define XR_WORDING_LOCKS_H

#include "analysis/lock_cause.h"

/* "mutex", "rwlock" or "condition". */
const char *xr_lock_kind(enum xr_wait_type type);

/* "a > b > c", for g_free(), from struct xr_function. With over `most` of them, it keeps the first
 * and the last ones. The text is not escaped, here or in the next. */
char *xr_path_text(const GPtrArray *functions, unsigned most);

/* "waited 38 ms for cache_lock, held by thread 4712 in write_back > fsync", for g_free(). */
char *xr_lock_cause_text(const struct xr_lock_cause *cause);

#endif
