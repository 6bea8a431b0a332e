#include "collector/worker/source_notes.h"

#include "common/units.h"
#include "symbols/definition.h"

#include <string.h>

enum {
	PAUSE_FACTOR = 4, /* a pause between children is this many times as long as the first ran */
	SMALL_TABLE_BYTES = 64 << 10, /* it is decoded in about a millisecond */
};

struct known_line {
	const char *path;
	uint32_t line; /* 0 if the binary does not say */
};

struct binary_lines {
	GHashTable *known;  /* struct known_line, by address */
	size_t table_bytes; /* 0 if there is nothing more to ask */
	GArray *asked;	    /* the addresses that the running child was given */
};

static void free_binary_lines(void *pointer)
{
	struct binary_lines *lines = pointer;

	g_hash_table_unref(lines->known);
	g_array_unref(lines->asked);
	g_free(lines);
}

void xr_source_notes_init(struct xr_source_notes *notes, struct xr_module_table *modules)
{
	*notes = (struct xr_source_notes){
		.modules = modules,
		.binaries = g_hash_table_new_full(NULL, NULL, NULL, free_binary_lines),
		.paths = g_string_chunk_new(4096),
		.waiting = g_hash_table_new(NULL, NULL),
	};
}

void xr_source_notes_fini(struct xr_source_notes *notes)
{
	xr_line_reader_stop(&notes->reader);
	g_hash_table_unref(notes->waiting);
	g_string_chunk_free(notes->paths);
	g_hash_table_unref(notes->binaries);
}

void xr_source_notes_forget_process(struct xr_source_notes *notes)
{
	g_hash_table_remove_all(notes->waiting);
}

static struct binary_lines *lines_of(const struct xr_source_notes *notes, struct xr_binary *binary)
{
	struct binary_lines *lines = g_hash_table_lookup(notes->binaries, binary);

	if (lines)
		return lines;
	lines = g_new(struct binary_lines, 1);
	*lines = (struct binary_lines){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
					xr_definition_table_bytes(binary),
					g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	g_hash_table_insert(notes->binaries, binary, lines);
	return lines;
}

static struct xr_line_question question_about(const struct xr_source_notes *notes, uint32_t id)
{
	const struct xr_module_file *file = xr_module_table_find(notes->modules, id);

	return (struct xr_line_question){ file->binary, xr_module_file_address(file, id) };
}

/* A server that forks for each request must not have the same large tables decoded for each. All
 * but its first few children share a worker, which keeps the answers, unless they record waits or
 * open logs of their own. */
static bool may_be_one_of_many(const struct xr_source_notes *notes)
{
	const struct xr_identity *identity = &notes->modules->view->identity;

	return identity->flags & XR_SEGMENT_FORKED && !identity->family &&
	       (notes->records_waits || identity->flags & XR_SEGMENT_LINKED) &&
	       xr_clock_ns(CLOCK_REALTIME) - identity->start_ns < XR_NS_PER_S;
}

static void start_child(struct xr_source_notes *notes)
{
	g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(struct xr_line_question));
	size_t most_bytes = may_be_one_of_many(notes) ? SMALL_TABLE_BYTES : SIZE_MAX;
	GHashTableIter ids;
	void *id;

	g_hash_table_iter_init(&ids, notes->waiting);
	while (g_hash_table_iter_next(&ids, &id, NULL)) {
		struct xr_line_question question = question_about(notes, GPOINTER_TO_UINT(id));

		if (lines_of(notes, question.binary)->table_bytes <= most_bytes)
			g_array_append_val(questions, question);
	}
	notes->started_ns = xr_clock_ns(CLOCK_MONOTONIC);
	notes->next_start_ns = notes->started_ns + XR_NS_PER_S;
	if (questions->len == 0 || !xr_line_reader_start(&notes->reader, questions))
		return;
	for (guint i = 0; i < questions->len; i++) {
		const struct xr_line_question *question =
			&g_array_index(questions, struct xr_line_question, i);

		g_array_append_val(lines_of(notes, question->binary)->asked, question->address);
	}
}

static void start_child_if_due(struct xr_source_notes *notes, bool hurry)
{
	if (!notes->reader.pid && !notes->has_answers && g_hash_table_size(notes->waiting) &&
	    (hurry || xr_clock_ns(CLOCK_MONOTONIC) >= notes->next_start_ns))
		start_child(notes);
}

static void take_answer(void *data, const struct xr_line_question *question, const char *path,
			uint32_t line)
{
	struct xr_source_notes *notes = data;
	const struct known_line known = { g_string_chunk_insert_const(notes->paths, path), line };

	g_hash_table_insert(lines_of(notes, question->binary)->known, (void *)question->address,
			    g_memdup2(&known, sizeof(known)));
	notes->has_answers = true;
}

/* Gives up on a binary that was overwritten while the child read it, or that crashed the child. */
static void check_answers(void *binary, void *pointer, void *data)
{
	struct xr_source_notes *notes = data;
	struct binary_lines *lines = pointer;

	if (lines->asked->len && xr_binary_was_overwritten(binary))
		g_hash_table_remove_all(lines->known);
	if (notes->reader.pid)
		return;
	for (guint i = 0; i < lines->asked->len; i++)
		if (!g_hash_table_contains(lines->known,
					   (void *)g_array_index(lines->asked, uint64_t, i)))
			lines->table_bytes = 0;
	g_array_set_size(lines->asked, 0);
}

static void collect_answers(struct xr_source_notes *notes)
{
	if (!notes->reader.pid)
		return;
	xr_line_reader_poll(&notes->reader, take_answer, notes);
	if (!notes->reader.pid) {
		uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);

		notes->next_start_ns =
			now_ns + MIN(PAUSE_FACTOR * (now_ns - notes->started_ns), XR_NS_PER_S);
		notes->has_answers = true;
	}
	if (notes->has_answers)
		g_hash_table_foreach(notes->binaries, check_answers, notes);
}

bool xr_source_notes_poll(struct xr_source_notes *notes, bool records_waits)
{
	notes->records_waits = records_waits;
	collect_answers(notes);
	notes->has_answers &= g_hash_table_size(notes->waiting) != 0;
	start_child_if_due(notes, false);
	return notes->has_answers;
}

/* Appends the function's note, if its line is known. Returns false if it has yet to be looked up.
 */
static bool append_note(const struct xr_source_notes *notes, struct xr_batch *batch, uint32_t id)
{
	const struct xr_line_question question = question_about(notes, id);

	if (!question.binary)
		return true;

	const struct binary_lines *lines = lines_of(notes, question.binary);
	const struct known_line *known =
		g_hash_table_lookup(lines->known, (void *)question.address);

	if (known && known->line && !batch->is_basic) {
		const uint64_t numbers[XR_SOURCE_NUMBERS] = {
			[XR_SOURCE_FUNCTION] = id, [XR_SOURCE_LINE] = known->line
		};

		xr_bytes_put_note(&batch->head,
				  &(struct xr_note){ XR_NOTE_SOURCE, XR_SOURCE_NUMBERS, numbers,
						     known->path, strlen(known->path) + 1 },
				  0);
	}
	return known || lines->table_bytes == 0;
}

bool xr_source_notes_append_to(struct xr_source_notes *notes, struct xr_batch *batch, bool hurry)
{
	const uint32_t *named = (const uint32_t *)batch->newly_named.data;
	GHashTableIter ids;
	void *id;

	collect_answers(notes);
	g_hash_table_iter_init(&ids, notes->waiting);
	while (notes->has_answers && g_hash_table_iter_next(&ids, &id, NULL))
		if (append_note(notes, batch, GPOINTER_TO_UINT(id)))
			g_hash_table_iter_remove(&ids);
	notes->has_answers = false;
	for (size_t i = 0; i < batch->newly_named.size / sizeof(*named); i++)
		if (!append_note(notes, batch, named[i]))
			g_hash_table_add(notes->waiting, GUINT_TO_POINTER(named[i]));
	batch->newly_named.size = 0;
	start_child_if_due(notes, hurry);
	return notes->reader.pid && g_hash_table_size(notes->waiting);
}
