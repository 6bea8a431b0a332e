#include "collector/worker/pending_notes.h"

enum {
	MOST_BYTES = 4 << 20,
	MOST_LASTING_WARNINGS = 32, /* they must leave room for events in the smallest part */
};

struct muting {
	uint64_t tsc;
	uint32_t count;
	uint32_t ids[];
};

void xr_pending_notes_init(struct xr_pending_notes *pending)
{
	*pending =
		(struct xr_pending_notes){ .mentioned = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
					   .mutings = g_ptr_array_new_with_free_func(g_free),
					   .lasting_warnings =
						   g_ptr_array_new_with_free_func(g_free) };
}

void xr_pending_notes_fini(struct xr_pending_notes *pending)
{
	g_free(pending->notes.data);
	g_array_unref(pending->mentioned);
	g_ptr_array_unref(pending->mutings);
	g_ptr_array_unref(pending->lasting_warnings);
}

static void put_warning(struct xr_bytes *bytes, const char *message)
{
	xr_bytes_put_note(
		bytes, &(struct xr_note){ XR_NOTE_WARNING, 0, NULL, message, strlen(message) + 1 },
		0);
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

/* Adds the notes of mutings[from] up to mutings[to], which is left out. */
static void put_mutings(struct xr_pending_notes *pending, struct xr_bytes *bytes, guint from,
			guint to)
{
	for (guint i = from; i < to; i++) {
		const struct muting *muting = g_ptr_array_index(pending->mutings, i);

		g_array_append_vals(pending->mentioned, muting->ids, muting->count);
		put_patch(bytes, XR_PATCH_MUTED, muting->tsc, muting->count, muting->ids);
	}
}

/* Drops the old notes, but for mutings: the newest bear on the events that are still in memory. */
static void make_room(struct xr_pending_notes *pending)
{
	if (pending->notes.size < MOST_BYTES)
		return;
	pending->notes.size = pending->appended_bytes = 0;
	g_array_set_size(pending->mentioned, 0);
	put_mutings(pending, &pending->notes, MAX(pending->mutings_written, pending->mutings_ended),
		    pending->mutings->len);
	put_warning(&pending->notes,
		    "there were too many changes since the last write, so the older ones "
		    "are not listed");
}

void xr_pending_notes_warn(struct xr_pending_notes *pending, const char *message)
{
	make_room(pending);
	put_warning(&pending->notes, message);
}

void xr_pending_notes_warn_lasting(struct xr_pending_notes *pending, const char *message)
{
	GPtrArray *lasting = pending->lasting_warnings;

	if (g_ptr_array_find_with_equal_func(lasting, message, g_str_equal, NULL))
		return;
	if (lasting->len < MOST_LASTING_WARNINGS)
		g_ptr_array_add(lasting, g_strdup(message));
	pending->has_new_lasting_warning = true;
	xr_pending_notes_warn(pending, message);
}

void xr_pending_notes_switch(struct xr_pending_notes *pending, uint64_t tsc, uint32_t on_count,
			     const GArray *off)
{
	make_room(pending);
	put_patch(&pending->notes, XR_PATCH_OFF, tsc, off->len, off->data);
	put_patch(&pending->notes, XR_PATCH_ON, tsc, on_count, NULL);
}

void xr_pending_notes_end_mutings(struct xr_pending_notes *pending)
{
	pending->mutings_ended = pending->mutings->len;
}

void xr_pending_notes_mute(struct xr_pending_notes *pending, uint64_t tsc, const GArray *ids)
{
	if (ids->len == 0)
		return;

	struct muting *muting = g_malloc(sizeof(*muting) + ids->len * sizeof(uint32_t));

	muting->tsc = tsc;
	muting->count = ids->len;
	memcpy(muting->ids, ids->data, ids->len * sizeof(uint32_t));
	make_room(pending);
	g_ptr_array_add(pending->mutings, muting);
	put_mutings(pending, &pending->notes, pending->mutings->len - 1, pending->mutings->len);
}

void xr_pending_notes_trigger(struct xr_pending_notes *pending,
			      const uint64_t numbers[XR_TRIGGER_NUMBERS])
{
	uint32_t id = (uint32_t)numbers[XR_TRIGGER_FUNCTION];

	make_room(pending);
	g_array_append_val(pending->mentioned, id);
	xr_bytes_put_note(
		&pending->notes,
		&(struct xr_note){ XR_NOTE_TRIGGER, XR_TRIGGER_NUMBERS, numbers, NULL, 0 }, 0);
}

bool xr_pending_notes_any(const struct xr_pending_notes *pending)
{
	return pending->notes.size;
}

void xr_pending_notes_append_to(struct xr_pending_notes *pending, struct xr_batch *batch,
				bool is_new_part)
{
	struct xr_bytes repeated = { 0 };

	put_mutings(pending, &repeated, 0, is_new_part ? pending->mutings_written : 0);
	/* Readers drop the second copy of one that is also pending. */
	for (guint i = 0; is_new_part && i < pending->lasting_warnings->len; i++)
		put_warning(&repeated, pending->lasting_warnings->pdata[i]);
	for (guint i = 0; i < pending->mentioned->len; i++)
		xr_batch_name(batch, g_array_index(pending->mentioned, uint32_t, i));
	xr_batch_add_process_notes(batch, &repeated);
	xr_batch_add_process_notes(batch, &pending->notes);
	pending->appended_bytes = pending->notes.size;
	g_free(repeated.data);
}

void xr_pending_notes_clear(struct xr_pending_notes *pending)
{
	/* A trigger can fire while a batch is being filled. */
	pending->notes.size -= pending->appended_bytes;
	if (pending->notes.size)
		memmove(pending->notes.data, pending->notes.data + pending->appended_bytes,
			pending->notes.size);
	else
		g_array_set_size(pending->mentioned, 0);
	pending->appended_bytes = 0;
	g_ptr_array_remove_range(pending->mutings, 0, pending->mutings_ended);
	pending->mutings_ended = 0;
	pending->has_new_lasting_warning = false;
	pending->mutings_written = pending->mutings->len;
}
