#include "tracee/block_order.h"

#include "tracee/clock.h"

enum {
	PAIRING_DISTANCE = 64 /* in blocks */
};

static uint64_t now_tsc(const struct xr_block_order *order)
{
	return xr_clocks_ticks(&(struct xr_clocks){ .segment_flags = order->view->identity.flags });
}

void xr_block_order_init(struct xr_block_order *order, const struct xr_view *view,
			 const uint64_t *positions)
{
	*order = (struct xr_block_order){
		.view = view,
		.positions = positions,
		.unread = g_array_new(FALSE, FALSE, sizeof(struct xr_unread)),
		.paused = g_ptr_array_new_with_free_func(g_free),
		.deferred = g_hash_table_new(NULL, NULL),
		.copy = g_new0(struct xr_block_copy, 1),
	};
}

void xr_block_order_fini(struct xr_block_order *order)
{
	g_array_unref(order->unread);
	g_ptr_array_unref(order->paused);
	g_hash_table_unref(order->deferred);
	g_free(order->copy);
}

void xr_block_order_scan(struct xr_block_order *order)
{
	order->scan_tsc = now_tsc(order);
	order->sequence = xr_blocks_scan(order->view, order->positions, order->unread);
	order->at = 0;
	order->wants_pair = false;
	order->missed_some = false;
	order->copy->paused_tsc = 0;
	g_ptr_array_set_size(order->paused, 0);
	g_hash_table_remove_all(order->deferred);
}

guint xr_block_order_left(const struct xr_block_order *order)
{
	return order->unread->len - order->at + order->paused->len + (order->copy->paused_tsc != 0);
}

/* An event that is later than the scan may follow events that the scan did not find. A time that is
 * still in the future is wrong, and no reason to wait. */
static void set_aside(struct xr_block_order *order)
{
	struct xr_block_copy *copy = order->copy;

	if (copy->paused_tsc > order->scan_tsc && copy->paused_tsc <= now_tsc(order)) {
		g_hash_table_add(order->deferred, GUINT_TO_POINTER(copy->label.thread));
	} else {
		g_ptr_array_add(order->paused, copy);
		order->copy = g_new(struct xr_block_copy, 1);
	}
	order->copy->paused_tsc = 0;
}

/* The time of the earliest paused copy, and its index; or UINT64_MAX. */
static uint64_t earliest_paused(const struct xr_block_order *order, guint *index)
{
	uint64_t earliest_tsc = UINT64_MAX;

	*index = 0;
	for (guint i = 0; i < order->paused->len; i++) {
		const struct xr_block_copy *copy = order->paused->pdata[i];

		if (copy->paused_tsc < earliest_tsc) {
			earliest_tsc = copy->paused_tsc;
			*index = i;
		}
	}
	return earliest_tsc;
}

/* The time at which the next unread block starts. It is UINT64_MAX if there is none, or if its
 * thread has a paused copy to finish first. The label is read without a check: a block that is
 * changing will not be copied. */
static uint64_t next_unread_tsc(const struct xr_block_order *order)
{
	if (order->at == order->unread->len)
		return UINT64_MAX;

	uint32_t index = g_array_index(order->unread, struct xr_unread, order->at).index;
	const struct xr_block_label *label = &order->view->segment.blocks[index].label;

	for (guint i = 0; i < order->paused->len; i++) {
		if (((struct xr_block_copy *)order->paused->pdata[i])->label.thread ==
		    label->thread)
			return UINT64_MAX;
	}
	return label->start_tsc;
}

static bool copy_unread(struct xr_block_order *order)
{
	const struct xr_unread *unread =
		&g_array_index(order->unread, struct xr_unread, order->at++);

	/* What was overwritten is counted when the block's next use is read. */
	if (!xr_blocks_read(order->view, unread, order->positions[unread->index], order->copy)) {
		order->missed_some = true;
		return false;
	}
	return !g_hash_table_contains(order->deferred, GUINT_TO_POINTER(order->copy->label.thread));
}

/* Moves the thread's next block to the front. A trace is smaller if its threads alternate less. */
static void prefer_thread(struct xr_block_order *order, uint32_t thread)
{
	struct xr_unread *unread = &g_array_index(order->unread, struct xr_unread, order->at);

	for (guint i = 0; i < MIN(order->unread->len - order->at, PAIRING_DISTANCE); i++) {
		const struct xr_unread found = unread[i];

		if (order->view->segment.blocks[found.index].label.thread != thread)
			continue;
		memmove(unread + 1, unread, i * sizeof(*unread));
		unread[0] = found;
		return;
	}
}

struct xr_block_copy *xr_block_order_next(struct xr_block_order *order)
{
	bool found = false;
	guint index;

	if (order->copy->paused_tsc)
		set_aside(order);
	else if (order->wants_pair && order->paused->len == 0)
		prefer_thread(order, order->copy->label.thread);
	order->wants_pair = !order->wants_pair;
	while (!found && xr_block_order_left(order)) {
		if (order->paused->len == 0 ||
		    next_unread_tsc(order) < earliest_paused(order, &index)) {
			found = copy_unread(order);
			continue;
		}
		g_free(order->copy);
		order->copy = g_ptr_array_steal_index_fast(order->paused, index);
		order->copy->lost = 0; /* the reader has counted them */
		found = true;
	}
	if (!found)
		return NULL;

	uint64_t paused_tsc = earliest_paused(order, &index);
	uint64_t unread_tsc = next_unread_tsc(order);

	order->copy->deadline_tsc =
		MAX(MIN(MIN(paused_tsc, unread_tsc), order->scan_tsc), order->copy->paused_tsc);
	order->copy->paused_tsc = 0;
	return order->copy;
}
