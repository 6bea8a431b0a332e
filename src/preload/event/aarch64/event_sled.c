/* The C part of the event trampolines: see event_frame.h. */
#include "common/ticks.h"
#include "patcher/aarch64/forms.h"
#include "preload/event/aarch64/event_frame.h"
#include "preload/event/state.h"
#include "preload/event/trampolines.h"

static uint64_t register_value(const struct xr_event_sled *sled, uint32_t number)
{
	if (number < 29)
		return sled->x0_to_x28[number];
	if (number == 29)
		return sled->x29;
	return number == 30 ? sled->x30 : 0;
}

static bool may_append(void)
{
	return *(volatile bool *)&xr_thread.fast_events;
}

bool xr_event_sled_append(struct xr_event_sled *sled, bool typed)
{
	const uint32_t *last = sled->last_instruction;

	sled->data = (const void *)sled->pushed;
	sled->pushed = register_value(sled, *last >> XR_SECOND_OF_PAIR_SHIFT & XR_REGISTER_MASK);
	sled->size = (uint32_t)sled->pushed;
	sled->type = typed ? register_value(sled, last[XR_TYPE_REGISTER_WORD]) : 0;
	if (!may_append() || !sled->data || sled->size > XR_MAX_PAYLOAD_BYTES)
		return false;

	uint64_t now = xr_tsc();
	enum xr_long_kind kind = typed ? XR_LONG_TYPED_EVENT : XR_LONG_CUSTOM_EVENT;

	/* A signal handler may have run the slow path and changed the flag. One that does so from
	 * here on leaves a record with a later time, after which xr_append() refuses ours. */
	return may_append() && xr_append(now, xr_long_word(kind, (uint32_t)sled->size),
					 sled->type << XR_TYPE_SHIFT | sled->size, sled->data, 0);
}

void xr_event_sled_dispatch(const struct xr_event_sled *sled, bool typed)
{
	xr_on_event(sled->data, (uint32_t)sled->size, sled->type, typed);
}
