#include "preload/event/dispatch.h"

#include "common/fdr.h"
#include "patcher/map.h"
#include "preload/event/cpu.h"
#include "preload/event/emit.h"
#include "preload/event/session.h"
#include "preload/event/trampolines.h"

#include <errno.h>

void xr_dispatch_set(enum xr_handler_kind kind, xr_handler handler)
{
	atomic_store(&xr_handlers[kind], handler);
	xr_session_next_generation();
}

void xr_dispatch_record(bool records)
{
	atomic_store(&xr_config.records, records);
	xr_session_next_generation();
}

static __attribute__((noinline)) void call_handler(xr_handler handler, uint64_t a, uint64_t b,
						   uint64_t c)
{
	struct xr_vector_state state;

	xr_vectors_save(&state);

	int saved_errno = errno;

	((void (*)(uint64_t, uint64_t, uint64_t))handler)(a, b, c);
	errno = saved_errno;
	xr_vectors_restore(&state);
}

/* An iterator over the modules that have sleds. Initialise it to zeroes. */
struct module_walk {
	uint32_t at;
	uint32_t libraries;
	uint32_t object;
	const struct xr_module_entry *module;
};

static bool next_module(struct module_walk *walk)
{
	/* Acquire: whole entries. Pairs with the store in xr_module_entry_add(). */
	while (walk->at < atomic_load_explicit(&xr_config.module_bytes, memory_order_acquire)) {
		walk->module = (const void *)(xr_config.modules + walk->at);
		walk->at += walk->module->entry_bytes;
		if (walk->module->flags & XR_MODULE_HOOKED)
			continue;
		walk->object = walk->module->flags & XR_MODULE_EXECUTABLE ? 0 : ++walk->libraries;
		return true;
	}
	return false;
}

uint64_t xr_dispatch_packed_id(uint32_t id)
{
	for (struct module_walk walk = { 0 }; next_module(&walk);) {
		if (id - walk.module->first_id < walk.module->ids)
			return (uint64_t)walk.object << XR_OBJECT_SHIFT |
			       (id - walk.module->first_id + 1);
	}
	return id;
}

const struct xr_module_entry *xr_dispatch_module(uint32_t object)
{
	for (struct module_walk walk = { 0 }; next_module(&walk);) {
		if (walk.object == object)
			return walk.module;
	}
	return NULL;
}

static uint32_t id_for_handler(uint32_t id)
{
	uint64_t packed = xr_dispatch_packed_id(id);

	return packed <= UINT32_MAX ? (uint32_t)packed : 0;
}

void xr_on_call(uint32_t word, uint64_t argument, uint32_t sp)
{
	/* FDR records and sleds number their kinds alike, so the handler gets this as it is. */
	uint32_t kind = xr_fdr_word_kind(word);
	uint32_t id = xr_fdr_word_id(word);
	xr_handler handler =
		kind == XR_FDR_ENTER_ARG ? atomic_load(&xr_handlers[XR_HANDLE_ARGUMENT]) : NULL;

	if (handler == xr_handler_like_calls)
		handler = xr_goes_to_ring(XR_HANDLE_CALL) ? xr_handler_ring : NULL;
	if (handler == xr_handler_ring) {
		xr_emit(xr_long_word(XR_LONG_ENTRY_ARG, sizeof(id)), argument, &id, sp);
		return;
	}
	if (!handler)
		handler = atomic_load(&xr_handlers[XR_HANDLE_CALL]);
	if (handler == xr_handler_ring)
		xr_emit(kind == XR_FDR_ENTER_ARG ? xr_fdr_word(id, XR_FDR_ENTER) : word, 0, NULL,
			sp);
	else if (handler)
		call_handler(handler, id_for_handler(id), kind, argument);
}

void xr_on_event(const void *data, uint32_t size, uint64_t type, bool typed)
{
	xr_handler handler =
		atomic_load(&xr_handlers[typed ? XR_HANDLE_TYPED_EVENT : XR_HANDLE_CUSTOM_EVENT]);

	if (handler == xr_handler_ring && typed)
		xr_emit_bytes(XR_LONG_TYPED_EVENT, (uint16_t)type, data, size);
	else if (handler == xr_handler_ring)
		xr_emit_bytes(XR_LONG_CUSTOM_EVENT, 0, data, size);
	else if (handler && typed)
		call_handler(handler, type, (uintptr_t)data, size);
	else if (handler)
		call_handler(handler, (uintptr_t)data, size, 0);
}
