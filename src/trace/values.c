#include "trace/values.h"

struct xr_values *xr_values_ref(struct xr_values *values)
{
	return values ? g_atomic_rc_box_acquire(values) : NULL;
}

static void clear_values(void *pointer)
{
	struct xr_values *values = pointer;

	for (int side = 0; side < XR_VALUE_SIDES; side++)
		g_free(values->stored[side]);
}

void xr_values_unref(struct xr_values *values)
{
	if (values)
		g_atomic_rc_box_release_full(values, clear_values);
}

bool xr_values_equal(const struct xr_values *a, const struct xr_values *b)
{
	if (!a || !b || a->signature != b->signature)
		return a == b;
	for (int side = 0; side < XR_VALUE_SIDES; side++)
		if (a->stored_bytes[side] != b->stored_bytes[side] ||
		    (a->stored_bytes[side] &&
		     memcmp(a->stored[side], b->stored[side], a->stored_bytes[side]) != 0))
			return false;
	return true;
}

void xr_values_store(struct xr_values **values, const struct xr_signature *signature,
		     enum xr_value_side side, const void *tail, size_t tail_bytes)
{
	if (!*values) {
		*values = g_atomic_rc_box_new0(struct xr_values);
		(*values)->signature = signature;
	}
	if ((*values)->signature != signature || (*values)->stored[side])
		return;
	(*values)->stored[side] = g_memdup2(tail, tail_bytes);
	(*values)->stored_bytes[side] = tail_bytes;
}

static struct xr_value decode(const struct xr_value_type *type,
			      const struct xr_stored_value *stored)
{
	struct xr_value value = { .type = type, .state = XR_VALUE_UNAVAILABLE };

	if (stored->state == XR_VALUE_NULL) {
		value.state = XR_VALUE_NULL;
	} else if (type->kind == XR_VALUE_STRING && stored->state <= XR_VALUE_CUT) {
		value.state = stored->state;
		value.text = (const char *)stored->bytes;
		value.text_bytes = stored->size_bytes;
	} else if (type->kind != XR_VALUE_OPAQUE && stored->state == XR_VALUE_PRESENT &&
		   stored->size_bytes == sizeof(value.number)) {
		value.state = XR_VALUE_PRESENT;
		memcpy(&value.number, stored->bytes, sizeof(value.number));
	}
	return value;
}

void xr_values_decode(const struct xr_values *values, struct xr_value_list *list)
{
	list->count = 0;
	for (int side = 0; values && side < XR_VALUE_SIDES; side++) {
		size_t at = 0;

		for (unsigned i = 0; i < values->signature->counts[side]; i++) {
			const struct xr_value_type *type = values->signature->types[side][i];
			struct xr_stored_value stored;

			if (!xr_stored_value_next(values->stored[side], values->stored_bytes[side],
						  &at, &stored))
				stored = (struct xr_stored_value){ .state = XR_VALUE_UNAVAILABLE };
			if (type)
				list->values[list->count++] = decode(type, &stored);
		}
	}
}

static void free_signature(void *pointer)
{
	struct xr_signature *signature = pointer;

	for (int side = 0; side < XR_VALUE_SIDES; side++)
		for (unsigned i = 0; i < signature->counts[side]; i++) {
			struct xr_value_type *type = signature->types[side][i];

			if (!type)
				continue;
			g_free(type->name);
			g_free(type->type_name);
			g_clear_pointer(&type->enumerators, g_hash_table_unref);
			g_free(type);
		}
	g_free(signature);
}

/* Their names follow the note's first two strings. Of two with one value, the first counts. */
static GHashTable *enumerators_of(const struct xr_note *note)
{
	uint64_t count = xr_note_number(note, XR_VALUE_ENUMERATORS);

	if (count == 0 || count > note->count)
		return NULL;

	GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const char *name = xr_note_string(note, 2);

	for (uint32_t i = note->count - (uint32_t)count; *name && i < note->count; i++) {
		void *value = (void *)xr_note_number(note, i);
		const char *end = (const char *)note->tail + note->tail_bytes;

		if (!g_hash_table_contains(names, value))
			g_hash_table_insert(names, value, g_strdup(name));
		name = xr_note_string(
			&(struct xr_note){ .tail = name, .tail_bytes = (size_t)(end - name) }, 1);
	}
	return names;
}

void xr_signatures_add(GHashTable **signatures, const struct xr_note *note)
{
	void *number = (void *)xr_note_number(note, XR_VALUE_SIGNATURE);
	enum xr_value_side side =
		xr_note_number(note, XR_VALUE_IS_RESULT) ? XR_RESULT : XR_ARGUMENTS;
	uint64_t index = xr_note_number(note, XR_VALUE_INDEX);
	uint64_t kind = xr_note_number(note, XR_VALUE_KIND);

	if (!*signatures)
		*signatures = g_hash_table_new_full(NULL, NULL, NULL, free_signature);

	struct xr_signature *signature = g_hash_table_lookup(*signatures, number);

	if (!signature) {
		signature = g_new0(struct xr_signature, 1);
		signature->function_id = (uint32_t)xr_note_number(note, XR_VALUE_FUNCTION);
		g_hash_table_insert(*signatures, number, signature);
	}
	/* Each part repeats the notes, and each pass reads them again. */
	if (index >= XR_MAX_VALUES || signature->types[side][index])
		return;

	const struct xr_value_type type = {
		.name = g_strdup(xr_note_string(note, 0)),
		.type_name = g_strdup(xr_note_string(note, 1)),
		.side = side,
		.kind = kind < XR_VALUE_KINDS ? (enum xr_value_kind)kind : XR_VALUE_OPAQUE,
		.size_bytes = xr_note_number(note, XR_VALUE_BYTES),
		.enumerators = enumerators_of(note),
	};

	signature->types[side][index] = g_memdup2(&type, sizeof(type));
	signature->counts[side] = MAX(signature->counts[side], (unsigned)index + 1);
}

const struct xr_signature *xr_signatures_find(GHashTable *signatures, uint64_t number)
{
	return signatures ? g_hash_table_lookup(signatures, (void *)number) : NULL;
}
