/* variables.h: names the addresses of a traced process's locks. The collector notes which global
 * variable holds a lock, and the program's debug information, if it is at hand, tells the member.
 */
#ifndef XR_TRACE_VARIABLES_H
#define XR_TRACE_VARIABLES_H

#include "trace/trace.h"

/* For g_free(): "cache_lock", "cache.shards[3].lock", "cache+0x28", or else the address in hex.
 * Call it after a pass. It is slow the first time that it is given an address. */
char *xr_variable_name(const struct xr_process *process, uint64_t address);

/* Private to this folder: takes an XR_NOTE_VARIABLE. */
void xr_variables_add(struct xr_process *process, const struct xr_note *note);

#endif
