/* handlers.c: LLVM's functions for setting the handlers that patched sleds call, and for numbering
 * event types. Any thread may call them. */
#include "preload/api/llvm/abi.h"
#include "preload/event/state.h"

#include <stdlib.h>

struct event_type {
	struct event_type *older;
	const char *name;
	uint16_t number;
};

static int set(enum xr_handler_kind kind, xr_handler handler)
{
	if (xr_config.started)
		xr_dispatch_set(kind, handler);
	return xr_config.started;
}

int __xray_set_handler(xr_handler handler)
{
	return set(XR_HANDLE_CALL, handler);
}

int __xray_remove_handler(void)
{
	return set(XR_HANDLE_CALL, NULL);
}

int __xray_set_handler_arg1(xr_handler handler)
{
	return set(XR_HANDLE_ARGUMENT, handler);
}

int __xray_remove_handler_arg1(void)
{
	return set(XR_HANDLE_ARGUMENT, NULL);
}

int __xray_set_customevent_handler(xr_handler handler)
{
	return set(XR_HANDLE_CUSTOM_EVENT, handler);
}

int __xray_remove_customevent_handler(void)
{
	return set(XR_HANDLE_CUSTOM_EVENT, NULL);
}

int __xray_set_typedevent_handler(xr_handler handler)
{
	return set(XR_HANDLE_TYPED_EVENT, handler);
}

int __xray_remove_typedevent_handler(void)
{
	return set(XR_HANDLE_TYPED_EVENT, NULL);
}

/* Types are told apart by the address of their name. The list only grows, and so needs no lock. */
uint16_t __xray_register_event_type(const char *name)
{
	static struct event_type *_Atomic newest;
	struct event_type *head = atomic_load(&newest);
	struct event_type *added = NULL;

	do {
		for (const struct event_type *type = head; type; type = type->older) {
			if (type->name == name) {
				free(added);
				return type->number;
			}
		}
		if (!added && !(added = malloc(sizeof(*added))))
			return UINT16_MAX;
		*added = (struct event_type){ head, name, head ? head->number + 1 : 0 };
	} while (!atomic_compare_exchange_strong(&newest, &head, added));
	return added->number;
}
