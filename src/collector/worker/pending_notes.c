#include "collector/worker/pending_notes.h"

enum {
	MOST_BYTES = 4 << 20
};

struct muting {
	uint64_t tsc;
	uint32_t count;
	uint32_t ids[];
};

void xr_journal_init(struct xr_journal *journal)
{
	*journal = (struct xr_journal){ .mentioned = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
					.mutings = g_ptr_array_new_with_free_func(g_free) };
}

void xr_journal_fini(struct xr_journal *journal)
{
	g_free(journal->notes.data);
	g_array_unref(journal->mentioned);
	g_ptr_array_unref(journal->mutings);
}

static void put_warning(struct xr_journal *journal, const char *message)
{
	xr_bytes_put_note(
		&journal->notes,
		&(struct xr_note){ XR_NOTE_WARNING, 0, NULL, message, strlen(message) + 1 }, 0);
}

/* The newest changes are the ones that bear on the events still in memory. */
static void make_room(struct xr_journal *journal)
{
	if (journal->notes.size < MOST_BYTES)
		return;
	journal->notes.size = journal->told_bytes = 0;
	g_array_set_size(journal->mentioned, 0);
	put_warning(journal, "there were too many changes since the last write, so the older ones "
			     "are not listed");
}

void xr_journal_warn(struct xr_journal *journal, const char *message)
{
	make_room(journal);
	put_warning(journal, message);
}

static void put_patch(struct xr_bytes *bytes, enum xr_patch_action action, uint64_t tsc,
		      uint32_t count, const void *ids)
{
	const uint64_t numbers[XR_PATCH_NUMBERS] = {
		[XR_PATCH_ACTION] = action,
		[XR_PATCH_TSC] = tsc,
		[XR_PATCH_FUNCTIONS] = count,
	};

	if (count)
		xr_bytes_put_note(bytes,
				  &(struct xr_note){ XR_NOTE_PATCH, XR_PATCH_NUMBERS, numbers, ids,
						     ids ? count * sizeof(uint32_t) : 0 },
				  0);
}

void xr_journal_switch(struct xr_journal *journal, uint64_t tsc, uint32_t on_count,
		       const GArray *off)
{
	make_room(journal);
	put_patch(&journal->notes, XR_PATCH_OFF, tsc, off->len, off->data);
	put_patch(&journal->notes, XR_PATCH_ON, tsc, on_count, NULL);
}

void xr_journal_end_mutings(struct xr_journal *journal)
{
	journal->mutings_ended = journal->mutings->len;
}

void xr_journal_mute(struct xr_journal *journal, uint64_t tsc, const GArray *ids)
{
	if (ids->len == 0)
		return;

	struct muting *muting = g_malloc(sizeof(*muting) + ids->len * sizeof(uint32_t));

	muting->tsc = tsc;
	muting->count = ids->len;
	memcpy(muting->ids, ids->data, ids->len * sizeof(uint32_t));
	g_ptr_array_add(journal->mutings, muting);
}

void xr_journal_trigger(struct xr_journal *journal, const uint64_t numbers[XR_TRIGGER_NUMBERS])
{
	uint32_t id = (uint32_t)numbers[XR_TRIGGER_FUNCTION];

	make_room(journal);
	g_array_append_val(journal->mentioned, id);
	xr_bytes_put_note(
		&journal->notes,
		&(struct xr_note){ XR_NOTE_TRIGGER, XR_TRIGGER_NUMBERS, numbers, NULL, 0 }, 0);
}

bool xr_journal_has_news(const struct xr_journal *journal)
{
	return journal->notes.size || journal->mutings_written < journal->mutings->len;
}

void xr_journal_tell(struct xr_journal *journal, struct xr_batch *batch, bool is_new_part)
{
	struct xr_bytes mutings = { 0 };

	if (is_new_part)
		journal->mutings_written = 0;
	for (guint i = 0; i < journal->mentioned->len; i++)
		xr_batch_name(batch, g_array_index(journal->mentioned, uint32_t, i));
	for (guint i = journal->mutings_written; i < journal->mutings->len; i++) {
		const struct muting *muting = g_ptr_array_index(journal->mutings, i);

		for (uint32_t k = 0; k < muting->count; k++)
			xr_batch_name(batch, muting->ids[k]);
		put_patch(&mutings, XR_PATCH_MUTED, muting->tsc, muting->count, muting->ids);
	}
	xr_batch_announce(batch, &mutings);
	xr_batch_announce(batch, &journal->notes);
	journal->told_bytes = journal->notes.size;
	g_free(mutings.data);
}

void xr_journal_clear(struct xr_journal *journal)
{
	/* A trigger can fire while a batch is being filled. */
	journal->notes.size -= journal->told_bytes;
	if (journal->notes.size)
		memmove(journal->notes.data, journal->notes.data + journal->told_bytes,
			journal->notes.size);
	else
		g_array_set_size(journal->mentioned, 0);
	journal->told_bytes = 0;
	g_ptr_array_remove_range(journal->mutings, 0, journal->mutings_ended);
	journal->mutings_ended = 0;
	journal->mutings_written = journal->mutings->len;
}
