/* collector_wait.h: for readers, so that `./app && xrayctl report` finds the whole trace. */
#ifndef XR_TRACEE_COLLECTOR_WAIT_H
#define XR_TRACEE_COLLECTOR_WAIT_H

/* Waits while collectors finish the traces of processes that have ended, as long as they progress.
 */
void xr_wait_for_collectors(void);

#endif
