#include "xrayctl/ui/locks.h"

#include <inttypes.h>

void xr_path_add_json(const GPtrArray *functions, json_object *array)
{
	for (unsigned i = 0; i < functions->len; i++)
		xr_json_string(array, NULL,
			       ((const struct xr_function *)functions->pdata[i])->name);
}

void xr_lock_cause_add_json(const struct xr_lock_cause *cause, json_object *object)
{
	g_autofree char *address = g_strdup_printf("%#" PRIx64, cause->address);
	g_autofree char *text = xr_lock_cause_text(cause);

	xr_json_string(object, "name", cause->name);
	xr_json_string(object, "address", address);
	xr_json_string(object, "kind", xr_lock_kind(cause->type));
	xr_json_number(object, "waits", cause->waits);
	xr_json_number(object, "wait_ns", cause->wait_ns);
	if (cause->holder_tid)
		xr_json_number(object, "holder_tid", cause->holder_tid);
	else
		xr_json_string(object, "holder_tid", NULL);
	xr_json_number(object, "held_ns", cause->held_ns);
	xr_json_bool(object, "exact", cause->is_exact);
	xr_path_add_json(cause->path, xr_json_array(object, "holder_stack"));
	xr_json_number(object, "others_held_ns", cause->others_held_ns);
	xr_json_number(object, "waking_ns", cause->waking_ns);
	xr_json_string(object, "text", text);
}
