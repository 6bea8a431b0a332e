/* collector_wait.h: makes a reading command wait until the traces of ended processes have been
 * written, so that `./app && xrayctl report` finds the whole trace. */
#ifndef XR_TRACEE_COLLECTOR_WAIT_H
#define XR_TRACEE_COLLECTOR_WAIT_H

#include <stdint.h>

/* Returns when those traces are complete, or when no collector has made progress for 3 seconds. */
void xr_wait_for_collectors(void);

/* The same for the ended processes of one run, for at most `timeout_ms`. It maps no segment, so a
 * worker may call it. */
void xr_wait_for_run(uint64_t collector, unsigned timeout_ms);

#endif
