#include "export/arrows.h"

void xr_arrows_init(struct xr_arrows *arrows)
{
	xr_contention_init(&arrows->contention);
	arrows->waits =
		xr_paged_array_new(arrows->contention.page_file, sizeof(struct xr_lock_call), 0);
}

void xr_arrows_fini(struct xr_arrows *arrows)
{
	xr_contention_fini(&arrows->contention);
	xr_paged_array_free(arrows->waits);
}

void xr_arrows_add(struct xr_arrows *arrows, const struct xr_thread *thread,
		   const struct xr_call *call, uint64_t start_ns, uint64_t end_ns)
{
	struct xr_call timed = *call;
	struct xr_lock_call found;

	timed.start_ns = start_ns;
	timed.end_ns = end_ns;
	xr_contention_add_release(&arrows->contention, thread, &timed, NULL);
	if (!(call->flags & (XR_CALL_UNFINISHED | XR_CALL_CLIPPED)) &&
	    xr_lock_wait_of(thread, &timed, &found))
		xr_paged_array_add(arrows->waits, &found);
}

bool xr_arrows_draw(struct xr_arrows *arrows,
		    void (*draw)(void *data, const struct xr_release *release,
				 const struct xr_lock_call *wait),
		    void *data, GError **error)
{
	if (!xr_contention_sort(&arrows->contention, error))
		return false;
	for (uint64_t i = 0; i < xr_paged_array_length(arrows->waits); i++) {
		const struct xr_lock_call wait = XR_PAGED_AT(arrows->waits, struct xr_lock_call, i);
		struct xr_release release;

		if (xr_contention_last_release(&arrows->contention, &wait, &release))
			draw(data, &release, &wait);
	}
	return true;
}
