/* family.h: the worker of a family, which is the many short-lived children of one program
 * (collector/supervisor/families.h). It drains their segments after they have ended, one after
 * another, and appends each trace to a file that they share. */
#ifndef XR_COLLECTOR_WORKER_FAMILY_H
#define XR_COLLECTOR_WORKER_FAMILY_H

#include "collector/worker/worker.h"

/* Reads the segments' names from the standard input, one a line, until that ends or a trace cannot
 * be written. `args` names no segment, and its `pid` is the children's parent, or 0. */
enum xr_worker_exit xr_family_run(const struct xr_worker_args *args);

#endif
