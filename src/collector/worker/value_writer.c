#include "collector/worker/value_writer.h"

#include <sys/param.h>

enum {
	KEPT_SELECTIONS = 64,
	WORD_BYTES = sizeof(uint64_t),
	MOST_TAIL_BYTES = XR_MAX_VALUES * (XR_VALUE_HEAD_BYTES + XR_MAX_STRING_BYTES),
};

struct fetched {
	enum xr_fetch_outcome outcome;
	uint64_t number; /* or a string's length */
	const uint8_t *text;
};

void xr_value_writer_fini(struct xr_value_writer *writer)
{
	g_clear_pointer(&writer->known, g_ptr_array_unref);
	g_clear_pointer(&writer->described, g_hash_table_unref);
}

void xr_value_writer_learn(struct xr_value_writer *writer, struct xr_args *args)
{
	if (args->entries->len == 0 ||
	    (writer->known && g_ptr_array_find(writer->known, args, NULL)))
		return;
	if (!writer->known)
		writer->known = g_ptr_array_new_with_free_func(xr_args_unref);
	if (writer->known->len == KEPT_SELECTIONS)
		g_ptr_array_remove_index(writer->known, 0);
	g_ptr_array_add(writer->known, xr_args_ref(args));
	/* It may point into what was just removed, or say that a signature is unknown. */
	g_clear_pointer(&writer->described, g_hash_table_unref);
}

void xr_value_writer_start_part(struct xr_value_writer *writer)
{
	g_clear_pointer(&writer->described, g_hash_table_unref);
	writer->warned_of_refusal = false;
}

static void warn(struct xr_batch *batch, const char *message)
{
	xr_bytes_put_note(
		&batch->head,
		&(struct xr_note){ XR_NOTE_WARNING, 0, NULL, message, strlen(message) + 1 }, 0);
}

static void describe(struct xr_batch *batch, const struct xr_capture *capture, bool is_result)
{
	const GArray *values = (is_result ? &capture->result : &capture->arguments)->values;

	for (guint i = 0; i < values->len; i++) {
		const struct xr_captured_value *value =
			&g_array_index(values, struct xr_captured_value, i);
		const uint64_t fixed[XR_VALUE_NUMBERS] = {
			[XR_VALUE_SIGNATURE] =
				xr_signature(capture->plan.head.id, capture->plan.head.hash),
			[XR_VALUE_FUNCTION] = capture->plan.head.id,
			[XR_VALUE_IS_RESULT] = is_result,
			[XR_VALUE_INDEX] = i,
			[XR_VALUE_KIND] = value->kind,
			[XR_VALUE_BYTES] = value->size_bytes,
			[XR_VALUE_ENUMERATORS] = value->enumerators ? value->enumerators->len : 0,
		};
		g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		g_autoptr(GString) strings = g_string_new(NULL);

		g_array_append_vals(numbers, fixed, XR_VALUE_NUMBERS);
		g_string_append_len(strings, value->name, (gssize)strlen(value->name) + 1);
		g_string_append_len(strings, value->type, (gssize)strlen(value->type) + 1);
		if (value->enumerators) {
			g_array_append_vals(numbers, value->enumerators->data,
					    value->enumerators->len);
			g_string_append_len(strings, value->enumerator_names->str,
					    (gssize)value->enumerator_names->len);
		}
		xr_bytes_put_note(&batch->head,
				  &(struct xr_note){ XR_NOTE_VALUE_TYPE, numbers->len,
						     numbers->data, strings->str, strings->len },
				  0);
	}
}

/* The plan may be one that xrayctl or another worker made, so this makes it again if need be. */
static const struct xr_capture *find_capture(const struct xr_value_writer *writer,
					     struct xr_module_table *modules, uint32_t id,
					     uint64_t signature)
{
	struct xr_module_file *file = xr_module_table_find(modules, id);
	const struct xr_capture *capture = NULL;

	for (guint i = writer->known ? writer->known->len : 0; file && !capture && i-- > 0;) {
		xr_args_plans(writer->known->pdata[i], modules, file);
		capture = xr_args_capture(writer->known->pdata[i], signature);
	}
	return capture;
}

static const struct xr_capture *described_capture(struct xr_value_writer *writer,
						  struct xr_batch *batch, uint32_t id,
						  uint64_t signature)
{
	void *known = NULL;

	if (!writer->described)
		writer->described = g_hash_table_new(NULL, NULL);
	if (g_hash_table_lookup_extended(writer->described, (void *)signature, NULL, &known))
		return known;

	const struct xr_capture *capture = find_capture(writer, batch->modules, id, signature);

	/* A damaged segment can have any number of unknown signatures. */
	if (!capture && g_hash_table_size(writer->described) > XR_MAX_PLANS)
		return NULL;
	g_hash_table_insert(writer->described, (void *)signature, (void *)capture);
	if (capture) {
		describe(batch, capture, false);
		describe(batch, capture, true);
	} else {
		warn(batch, "some calls lack their values: this collector does not know the `args` "
			    "or the debug information that they were captured with");
	}
	return capture;
}

/* Reads the payload from `at` on. Returns how many of the fetches it has: all, or none. */
static guint read_fetches(const GArray *fetches, const uint8_t *at, const uint8_t *end,
			  struct fetched *fetched)
{
	const struct xr_fetch *plan = (struct xr_fetch *)fetches->data;
	uint64_t outcomes = 0;

	for (guint i = 0; i < fetches->len; i++) {
		if (end - at < WORD_BYTES)
			return 0;
		memcpy(&fetched[i].number, at, WORD_BYTES);
		fetched[i].text = at += WORD_BYTES;
		if (plan[i].action == XR_FETCH_NUMBER)
			continue;
		if (fetched[i].number > XR_MAX_STRING_BYTES ||
		    roundup(fetched[i].number, WORD_BYTES) > (size_t)(end - at))
			return 0;
		at += roundup(fetched[i].number, WORD_BYTES);
	}
	if (end - at >= WORD_BYTES)
		memcpy(&outcomes, at, WORD_BYTES);
	for (guint i = 0; i < fetches->len; i++, outcomes >>= XR_OUTCOME_BITS) {
		fetched[i].outcome = (enum xr_fetch_outcome)(outcomes % (1 << XR_OUTCOME_BITS));
		/* Without its length, the program has read the string as empty. */
		if (plan[i].action == XR_FETCH_SIZED_STRING && i &&
		    fetched[i - 1].outcome != XR_FETCHED)
			fetched[i].outcome = fetched[i - 1].outcome;
	}
	return fetches->len;
}

static uint64_t widen(const struct xr_captured_value *value, uint64_t fetched)
{
	unsigned unused_bits = 64 - CLAMP(value->bits, 1, 64);
	uint64_t at_top = fetched >> value->shift << unused_bits;
	uint64_t number = value->kind == XR_VALUE_SIGNED
				  ? (uint64_t)((int64_t)at_top >> unused_bits)
				  : at_top >> unused_bits;

	if (value->kind == XR_VALUE_FLOAT && value->size_bytes == sizeof(float)) {
		float narrow;

		memcpy(&narrow, &number, sizeof(narrow));
		memcpy(&number, &(double){ narrow }, sizeof(number));
	}
	return number;
}

static uint8_t *put_value(uint8_t *out, const struct xr_captured_value *value,
			  const struct fetched *fetched)
{
	if (!fetched || fetched->outcome == XR_FETCH_REFUSED)
		return xr_stored_value_put(out, XR_VALUE_UNAVAILABLE, NULL, 0);
	if (fetched->outcome == XR_FETCH_FAULTED)
		return xr_stored_value_put(out, XR_VALUE_NULL, NULL, 0);
	if (value->kind == XR_VALUE_STRING)
		return xr_stored_value_put(
			out, fetched->outcome == XR_FETCHED ? XR_VALUE_PRESENT : XR_VALUE_CUT,
			fetched->text, (uint16_t)fetched->number);
	return xr_stored_value_put(out, XR_VALUE_PRESENT,
				   &(uint64_t){ widen(value, fetched->number) }, WORD_BYTES);
}

static void warn_of_refusal(struct xr_value_writer *writer, struct xr_batch *batch,
			    enum xr_pointer_policy policy)
{
	if (writer->warned_of_refusal || policy == XR_POINTERS_NEVER)
		return;
	writer->warned_of_refusal = true;
	warn(batch, policy == XR_POINTERS_ALWAYS
			    ? "values behind pointers are unavailable, because the kernel refuses "
			      "the process process_vm_readv"
			    : "values behind pointers are unavailable, because the process has a "
			      "seccomp filter or may not call process_vm_readv; if its filter "
			      "allows that call, set follow_pointers=always");
}

void xr_value_writer_put(struct xr_value_writer *writer, struct xr_batch *batch,
			 const uint8_t *payload, uint32_t size_bytes, uint64_t tsc)
{
	struct fetched fetched[XR_MAX_FETCHES];
	uint8_t tail[MOST_TAIL_BYTES], *end = tail;
	struct xr_fetched_head head;

	if (batch->is_basic)
		return;
	memcpy(&head, payload, sizeof(head));

	enum xr_fdr_function_kind kind = xr_fdr_word_kind(head.word);
	bool is_result = kind == XR_FDR_EXIT || kind == XR_FDR_TAIL_EXIT;
	uint64_t signature = xr_signature(xr_fdr_word_id(head.word), head.hash);
	const struct xr_capture *capture =
		described_capture(writer, batch, xr_fdr_word_id(head.word), signature);

	if (!capture)
		return;

	const struct xr_captured_list *list = is_result ? &capture->result : &capture->arguments;
	size_t skipped =
		MIN(size_bytes, sizeof(head) + (kind == XR_FDR_ENTER_ARG ? WORD_BYTES : 0));
	guint count = read_fetches(list->fetches, payload + skipped, payload + size_bytes, fetched);

	for (guint i = 0; i < list->values->len; i++) {
		const struct xr_captured_value *value =
			&g_array_index(list->values, struct xr_captured_value, i);
		const struct fetched *found =
			(guint)value->fetch < count ? &fetched[value->fetch] : NULL;

		end = put_value(end, value, found);
		if (found && found->outcome == XR_FETCH_REFUSED)
			warn_of_refusal(writer, batch,
					(enum xr_pointer_policy)capture->plan.head.pointer_policy);
	}
	if (end != tail)
		xr_batch_note(batch,
			      &(struct xr_note){ is_result ? XR_NOTE_RESULT : XR_NOTE_ARGUMENTS,
						 XR_VALUES_NUMBERS, &signature, tail,
						 (size_t)(end - tail) },
			      tsc);
}
