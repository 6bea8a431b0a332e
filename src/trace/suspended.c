#include "trace/suspended.h"

/* Gives calls that will never go on an empty last slice. The thread has no open call. */
static void abandon(struct xr_call_pass *self, struct xr_suspended_stack *saved)
{
	xr_stack_resume(self, saved, XR_CALL_ABANDONED);
	xr_stack_pop_all(self, XR_CALL_ABANDONED);
}

/* Takes the stack in that number's slot out of the table. Returns NULL if there is none. */
static struct xr_suspended_stack *take_suspended(struct xr_call_pass *self, uint64_t number)
{
	struct xr_suspended_stack *saved = NULL;

	g_hash_table_steal_extended(self->suspended, GUINT_TO_POINTER(xr_suspension_slot(number)),
				    NULL, (void **)&saved);
	self->suspended_calls -= saved ? saved->depth : 0;
	return saved;
}

void xr_suspended_put(struct xr_call_pass *self, struct xr_suspended_stack *saved)
{
	struct xr_suspended_stack *old = take_suspended(self, saved->number);

	if (old)
		abandon(self, old);
	/* The collector keeps to half of this. The rest is for stacks that it has given up. */
	if (self->suspended_calls + saved->depth > 2 * (size_t)XR_MAX_STACK_DEPTH) {
		abandon(self, saved);
		return;
	}
	self->suspended_calls += saved->depth;
	g_hash_table_insert(self->suspended, GUINT_TO_POINTER(xr_suspension_slot(saved->number)),
			    saved);
}

void xr_suspended_resume(struct xr_call_pass *self, const struct xr_note *note)
{
	uint64_t number = xr_note_number(note, XR_SWITCH_RESUMED);
	struct xr_suspended_stack *saved = number ? take_suspended(self, number) : NULL;

	if (saved && saved->number == number) {
		xr_stack_resume(self, saved, 0);
		return;
	}
	if (saved)
		abandon(self, saved);
	for (size_t at = 0; at + sizeof(uint32_t) <= note->tail_bytes; at += sizeof(uint32_t))
		xr_stack_push(self, xr_load_u32((const uint8_t *)note->tail + at) & XR_FDR_MAX_ID,
			      XR_CALL_REOPENED, NULL);
}

static int by_number(const void *left, const void *right)
{
	const struct xr_suspended_stack *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->number > b->number) - (a->number < b->number);
}

void xr_suspended_abandon(struct xr_call_pass *self)
{
	g_autoptr(GPtrArray) stacks = g_ptr_array_new();
	struct xr_suspended_stack *saved;
	GHashTableIter all;

	g_hash_table_iter_init(&all, self->suspended);
	while (g_hash_table_iter_next(&all, NULL, (void **)&saved))
		if (saved->thread == self->thread)
			g_ptr_array_add(stacks, saved);
	g_ptr_array_sort(stacks, by_number);
	for (unsigned i = 0; i < stacks->len; i++)
		abandon(self,
			take_suspended(self,
				       ((struct xr_suspended_stack *)stacks->pdata[i])->number));
}
