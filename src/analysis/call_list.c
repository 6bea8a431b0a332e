#include "analysis/call_list.h"

#include "util/spool_sort.h"

enum {
	MEMORY_BYTES = 16 << 20,
	ROW_OVERHEAD_BYTES = 48, /* its key, a pointer to it, and what the allocator takes */
};

/* A call as plain bytes: this, the stored arguments and result, and each annotation's struct
 * xr_mark with its text. The pointers are good for as long as the trace is open. */
struct packed_call {
	const struct xr_thread *thread;
	const struct xr_function *function;
	const struct xr_signature *signature; /* NULL if it has no values */
	uint64_t start_ns;
	uint64_t duration_ns;
	uint64_t argument;
	uint64_t omitted_annotations;
	uint32_t stored_bytes[XR_VALUE_SIDES];
	uint32_t annotations;
	uint32_t flags;
};

struct call_row {
	uint64_t key;
	size_t size_bytes;
	uint8_t packed[];
};

struct list_visit {
	xr_found_call_sink *take;
	void *data;
	uint64_t left;
};

static size_t size_of_mark(const struct xr_mark *mark)
{
	return sizeof(*mark) + mark->size_bytes + 1;
}

static struct call_row *pack(const struct xr_found_call *call, uint64_t key)
{
	const struct xr_values *values = call->line.values;
	const struct xr_annotations *annotations = call->annotations;
	struct packed_call head = {
		.thread = call->thread,
		.function = call->line.function,
		.signature = values ? values->signature : NULL,
		.start_ns = call->line.start_ns,
		.duration_ns = call->line.total_ns,
		.argument = call->line.argument,
		.omitted_annotations = annotations ? annotations->omitted : 0,
		.annotations = annotations ? annotations->marks->len : 0,
		.flags = call->line.flags,
	};
	size_t size_bytes = sizeof(head);

	for (int side = 0; values && side < XR_VALUE_SIDES; side++)
		size_bytes += head.stored_bytes[side] = (uint32_t)values->stored_bytes[side];
	for (unsigned i = 0; i < head.annotations; i++)
		size_bytes += size_of_mark(annotations->marks->pdata[i]);

	struct call_row *row = g_malloc(sizeof(*row) + size_bytes);
	uint8_t *at = mempcpy(row->packed, &head, sizeof(head));

	row->key = key;
	row->size_bytes = size_bytes;
	for (int side = 0; values && side < XR_VALUE_SIDES; side++)
		if (values->stored[side])
			at = mempcpy(at, values->stored[side], values->stored_bytes[side]);
	for (unsigned i = 0; i < head.annotations; i++)
		at = mempcpy(at, annotations->marks->pdata[i],
			     size_of_mark(annotations->marks->pdata[i]));
	return row;
}

static struct xr_found_call unpack(const uint8_t *at)
{
	struct packed_call head;
	struct xr_mark mark;

	memcpy(&head, at, sizeof(head));
	at += sizeof(head);

	struct xr_found_call call = { head.thread,
				      { .function = head.function,
					.start_ns = head.start_ns,
					.calls = 1,
					.total_ns = head.duration_ns,
					.argument = head.argument,
					.flags = head.flags },
				      head.annotations ? xr_annotations_new() : NULL };

	for (int side = 0; head.signature && side < XR_VALUE_SIDES; side++) {
		xr_values_store(&call.line.values, head.signature, (enum xr_value_side)side, at,
				head.stored_bytes[side]);
		at += head.stored_bytes[side];
	}
	for (unsigned i = 0; i < head.annotations; i++, at += size_of_mark(&mark)) {
		memcpy(&mark, at, sizeof(mark));
		g_ptr_array_add(call.annotations->marks, g_memdup2(at, size_of_mark(&mark)));
		call.annotations->omitted = head.omitted_annotations;
	}
	return call;
}

static int by_key(const void *left, const void *right)
{
	const struct call_row *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->key > b->key) - (a->key < b->key);
}

/* Also drops the rows that are past the limit. */
static void sort_rows(struct xr_call_list *list)
{
	GPtrArray *rows = list->rows;

	g_ptr_array_sort(rows, by_key);
	if (!list->limit || rows->len < list->limit)
		return;
	for (size_t i = list->limit; i < rows->len; i++)
		list->rows_bytes -=
			((struct call_row *)rows->pdata[i])->size_bytes + ROW_OVERHEAD_BYTES;
	g_ptr_array_set_size(rows, (int)list->limit);
	list->has_bound = true;
	list->bound = ((struct call_row *)rows->pdata[rows->len - 1])->key;
}

static void spill_rows(struct xr_call_list *list)
{
	if (!list->spool)
		list->spool = xr_spool_sort_new(NULL, &list->error);
	for (unsigned i = 0; list->spool && i < list->rows->len; i++) {
		const struct call_row *row = list->rows->pdata[i];

		memcpy(xr_spool_sort_add(list->spool, row->key, row->size_bytes), row->packed,
		       row->size_bytes);
	}
	g_ptr_array_set_size(list->rows, 0);
	list->rows_bytes = 0;
}

bool xr_call_list_add(void *data, const struct xr_found_call *call)
{
	struct xr_call_list *list = data;
	uint64_t key = list->order == XR_LONGEST_FIRST ? ~call->line.total_ns : call->line.start_ns;

	if (list->error || (list->has_bound && key >= list->bound))
		return !list->error;

	struct call_row *row = pack(call, key);

	if (!list->rows)
		list->rows = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(list->rows, row);
	list->rows_bytes += row->size_bytes + ROW_OVERHEAD_BYTES;
	if (list->rows_bytes < MEMORY_BYTES && !(list->limit && list->rows->len / 2 > list->limit))
		return true;
	sort_rows(list);
	if (list->rows_bytes > MEMORY_BYTES / 2)
		spill_rows(list);
	return !list->error && !(list->spool && xr_spool_sort_has_failed(list->spool));
}

bool xr_call_list_finish(struct xr_call_list *list, GError **error)
{
	if (list->error) {
		g_propagate_error(error, g_steal_pointer(&list->error));
		return false;
	}
	if (!list->rows)
		return true;
	sort_rows(list);
	if (list->spool)
		spill_rows(list);
	return !list->spool || xr_spool_sort_flush(list->spool, error);
}

static bool visit_row(void *data, uint64_t key G_GNUC_UNUSED, const uint8_t *packed,
		      size_t size_bytes G_GNUC_UNUSED)
{
	struct list_visit *visit = data;
	struct xr_found_call call = unpack(packed);
	bool wants_more = visit->take(visit->data, &call);

	xr_line_clear(&call.line);
	xr_annotations_free(call.annotations);
	return wants_more && --visit->left;
}

bool xr_call_list_visit(struct xr_call_list *list, xr_found_call_sink *take, void *data,
			GError **error)
{
	struct list_visit visit = { take, data, list->limit ? list->limit : UINT64_MAX };

	if (list->spool)
		return xr_spool_sort_merge(list->spool, visit_row, &visit, error);
	for (unsigned i = 0; list->rows && i < list->rows->len; i++) {
		const struct call_row *row = list->rows->pdata[i];

		if (!visit_row(&visit, row->key, row->packed, row->size_bytes))
			break;
	}
	return true;
}

void xr_call_list_fini(struct xr_call_list *list)
{
	g_clear_pointer(&list->rows, g_ptr_array_unref);
	g_clear_pointer(&list->spool, xr_spool_sort_free);
	g_clear_error(&list->error);
}
