#include "export/arrows.h"

void xr_arrows_init(struct xr_arrows *arrows)
{
	xr_contention_init(&arrows->contention);
	arrows->waits = g_array_new(FALSE, FALSE, sizeof(struct xr_lock_call));
}

void xr_arrows_fini(struct xr_arrows *arrows)
{
	xr_contention_fini(&arrows->contention);
	g_array_unref(arrows->waits);
}

void xr_arrows_add(struct xr_arrows *arrows, const struct xr_thread *thread,
		   const struct xr_call *call, uint64_t start_ns, uint64_t end_ns)
{
	struct xr_call timed = *call;
	struct xr_lock_call found;

	timed.start_ns = start_ns;
	timed.end_ns = end_ns;
	if (xr_lock_release_of(thread, &timed, &found))
		g_array_append_val(arrows->contention.releases, found);
	if (!(call->flags & (XR_CALL_UNFINISHED | XR_CALL_CLIPPED)) &&
	    xr_lock_wait_of(thread, &timed, &found))
		g_array_append_val(arrows->waits, found);
}

void xr_arrows_draw(struct xr_arrows *arrows,
		    void (*draw)(void *data, const struct xr_lock_call *release,
				 const struct xr_lock_call *wait),
		    void *data)
{
	g_autoptr(GArray) holds = g_array_new(FALSE, FALSE, sizeof(struct xr_hold));

	xr_contention_sort(&arrows->contention);
	for (unsigned i = 0; i < arrows->waits->len; i++) {
		const struct xr_lock_call *wait =
			&g_array_index(arrows->waits, struct xr_lock_call, i);

		xr_contention_holds(&arrows->contention, wait, holds);

		const struct xr_hold *last = &g_array_index(holds, struct xr_hold, holds->len - 1);

		if (last->release)
			draw(data, last->release, wait);
	}
}
