/* locks.h: puts what is known of a wait for a lock into JSON. */
#ifndef XR_XRAYCTL_UI_LOCKS_H
#define XR_XRAYCTL_UI_LOCKS_H

#include "wording/locks.h"
#include "xrayctl/ui/json.h"

void xr_path_add_json(const GPtrArray *functions, json_object *array);
void xr_lock_cause_add_json(const struct xr_lock_cause *cause, json_object *object);

#endif
