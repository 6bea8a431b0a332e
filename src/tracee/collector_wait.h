/* collector_wait.h: makes a reading command wait until the traces of ended processes have been
 * written, so that `./app && xrayctl report` finds the whole trace. */
#ifndef XR_TRACEE_COLLECTOR_WAIT_H
#define XR_TRACEE_COLLECTOR_WAIT_H

/* Returns when those traces are complete, or when no collector has made progress for 3 seconds. */
void xr_wait_for_collectors(void);

#endif
