/* fork_check.h: warns before a fork if the child will be unable to reach the collector. The parent
 * says so while it can: it may have ended by the child's first event (see event/relatives.h). */
#ifndef XR_PRELOAD_LOADER_FORK_CHECK_H
#define XR_PRELOAD_LOADER_FORK_CHECK_H

/* Remembers which directory XRAYD_DIR is. */
void xr_fork_check_init(void);

/* A handler for pthread_atfork(). It keeps errno, and is safe in a signal handler. */
void xr_fork_check(void);

#endif
