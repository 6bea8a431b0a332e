#include "analysis/outline.h"

#include "analysis/line_spool.h"
#include "util/errors.h"
#include "util/slots.h"
#include "util/stream.h"

#include <unistd.h>

enum {
	LONGEST_LOOP = 8, /* the longest repeating sequence of calls that is folded */
	MOST_HELD_BYTES = 16 << 20,
	VALUES_BYTES = 256, /* a guess at the memory of one call's values */
};

/* One thread's lines, which are numbered from 1 so that 0 can mean no line. */
struct thread_lines {
	GArray *lines;	  /* those after the spooled ones */
	GArray *latest;	  /* uint64_t, by depth: the number of the open call's newest child */
	uint64_t spooled; /* how many lines are in the temporary file */
	GArray *batches;  /* struct xr_line_batch; NULL until some are */
	GHashTable *late; /* by number, the lines of calls that were open when they were spooled */
};

static void clear_thread(void *slot)
{
	struct thread_lines *tree = slot;

	g_clear_pointer(&tree->lines, g_array_unref);
	g_clear_pointer(&tree->latest, g_array_unref);
	g_clear_pointer(&tree->batches, g_array_unref);
	g_clear_pointer(&tree->late, g_hash_table_unref);
}

static struct thread_lines *lines_of(struct xr_outline *outline, const struct xr_thread *thread)
{
	struct thread_lines *tree = XR_SLOT(outline->threads, struct thread_lines, thread->index);

	if (G_UNLIKELY(!tree->lines))
		*tree = (struct thread_lines){ xr_lines_new(),
					       .latest = xr_slots_new(sizeof(uint64_t), NULL) };
	return tree;
}

/* Whether one more line fits under max_lines. If not, counts that line as omitted. */
static bool has_room(struct xr_outline *outline, uint64_t time_ns)
{
	if (!outline->omitted && (!outline->max_lines || outline->lines < outline->max_lines))
		return true;
	if (!outline->omitted++)
		outline->full_ns = time_ns;
	return false;
}

static size_t bytes_of(const struct xr_line *lines, size_t count)
{
	size_t size_bytes = count * sizeof(*lines);

	for (size_t i = 0; i < count; i++)
		size_bytes +=
			(lines[i].values ? VALUES_BYTES : 0) +
			(lines[i].mark ? sizeof(*lines->mark) + lines[i].mark->size_bytes : 0);
	return size_bytes;
}

static void free_line(void *line)
{
	xr_line_clear(line);
	g_free(line);
}

/* The newer half stays, because the next calls may repeat it. */
static void spool_older_half(struct xr_outline *outline, struct thread_lines *tree)
{
	g_autoptr(GArray) old = tree->lines;
	const struct xr_line *lines = (const struct xr_line *)old->data;
	uint32_t count = (old->len + 1) / 2;
	struct xr_line_batch batch;

	if (!tree->batches) {
		tree->batches = g_array_new(FALSE, FALSE, sizeof(batch));
		tree->late = g_hash_table_new_full(NULL, NULL, NULL, free_line);
	}
	if (!outline->error &&
	    xr_line_spool_write(outline->spool_fd, lines, count, &batch, &outline->error))
		g_array_append_val(tree->batches, batch);
	tree->spooled += count;
	outline->held_bytes -= bytes_of(lines, count);
	/* An array never shrinks, so the rest moves to a new one. */
	tree->lines = g_array_append_vals(xr_lines_new(), lines + count, old->len - count);
	memset(&g_array_index(old, struct xr_line, count), 0, (old->len - count) * sizeof(*lines));
}

static void spool(struct xr_outline *outline)
{
	struct thread_lines *trees = (struct thread_lines *)outline->threads->data;

	if (!outline->has_spool && !outline->error) {
		outline->spool_fd = xr_spool_open(&outline->error);
		outline->has_spool = outline->spool_fd >= 0;
	}
	for (unsigned i = 0; i < outline->threads->len; i++)
		if (trees[i].lines && trees[i].lines->len)
			spool_older_half(outline, &trees[i]);
}

static uint64_t append(struct xr_outline *outline, struct thread_lines *tree, struct xr_line line)
{
	if (G_UNLIKELY(outline->held_bytes > MOST_HELD_BYTES) && outline->may_spool)
		spool(outline);

	uint64_t number = tree->spooled + tree->lines->len + 1;

	*XR_SLOT(tree->latest, uint64_t, line.depth + 1) = 0;

	uint64_t *latest = XR_SLOT(tree->latest, uint64_t, line.depth);

	line.to_sibling = *latest > tree->spooled ? (uint32_t)(number - *latest) : 0;
	*latest = number;
	g_array_append_val(tree->lines, line);
	outline->lines++;
	outline->held_bytes += bytes_of(&line, 1);
	return number;
}

static void truncate_lines(struct xr_outline *outline, struct thread_lines *tree, uint32_t length)
{
	outline->lines -= tree->lines->len - length;
	outline->held_bytes -= bytes_of(&g_array_index(tree->lines, struct xr_line, length),
					tree->lines->len - length);
	g_array_set_size(tree->lines, length);
}

/* If the lines from `second` to the end repeat those from `first` on, adds them to those. */
static bool fold_halves(GArray *array, uint32_t first, uint32_t second)
{
	struct xr_line *lines = (struct xr_line *)array->data;
	uint32_t length = second - first;

	if (array->len - second != length)
		return false;
	for (uint32_t i = 0; i < length; i++)
		if (!xr_line_repeats(&lines[first + i], &lines[second + i]))
			return false;
	for (uint32_t i = 0; i < length; i++) {
		xr_line_absorb(&lines[first + i], &lines[second + i]);
		lines[first + i].loop = MAX(lines[first + i].loop, lines[second + i].loop);
	}
	return true;
}

/* The call at `index` has just ended. If it completes a repeat of the 1 to LONGEST_LOOP sibling
 * calls before it, folds the repeat into them. */
static void fold(struct xr_outline *outline, struct thread_lines *tree, uint32_t index)
{
	struct xr_line *lines = (struct xr_line *)tree->lines->data;
	uint32_t siblings[2 * LONGEST_LOOP] = { index }; /* the newest first */

	for (uint32_t count = 2; count <= G_N_ELEMENTS(siblings) && lines[index].to_sibling &&
				 lines[index].to_sibling <= index;
	     count++) {
		uint32_t period = count / 2;

		siblings[count - 1] = index -= lines[index].to_sibling;
		if (count % 2 || !fold_halves(tree->lines, index, siblings[period - 1]))
			continue;
		if (period > 1)
			lines[index].loop = period;
		*XR_SLOT(tree->latest, uint64_t, lines[index].depth) =
			tree->spooled + siblings[period] + 1;
		truncate_lines(outline, tree, siblings[period - 1]);
		return;
	}
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	if (has_room(data, call->start_ns))
		call->user = append(data, lines_of(data, thread),
				    (struct xr_line){ .depth = call->depth });
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_outline *outline = data;

	if (!call->user)
		return;

	struct thread_lines *tree = lines_of(outline, thread);

	if (call->user <= tree->spooled) {
		const struct xr_line late = xr_line_of_call(call);

		g_hash_table_insert(tree->late, (void *)call->user, g_memdup2(&late, sizeof(late)));
		return;
	}

	uint32_t index = (uint32_t)(call->user - tree->spooled - 1);
	struct xr_line *line = &g_array_index(tree->lines, struct xr_line, index);
	uint32_t to_sibling = line->to_sibling;

	*line = xr_line_of_call(call);
	line->to_sibling = to_sibling;
	outline->held_bytes += line->values ? VALUES_BYTES : 0;
	if (line->total_ns < outline->detail_ns)
		truncate_lines(outline, tree, index + 1);
	if (outline->fold && !outline->omitted)
		fold(outline, tree, index);
}

/* The entry of such a call was not seen, so its callees are unknown. Its line goes at its end. */
static void take_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call)
{
	if (has_room(data, call->end_ns))
		append(data, lines_of(data, thread), xr_line_of_call(call));
}

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	if (has_room(data, marker->time_ns))
		append(data, lines_of(data, thread), xr_line_of_marker(marker));
}

bool xr_outline_read(struct xr_outline *outline, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { take_entry, take_exit, take_stray_exit,
							.marker = take_marker };

	outline->threads = xr_slots_new(sizeof(struct thread_lines), clear_thread);
	return xr_calls_read(trace, &visitor, outline, error) &&
	       (!outline->error || XR_FAIL(error, "%s", outline->error->message));
}

GArray *xr_outline_lines(const struct xr_outline *outline, const struct xr_thread *thread)
{
	return XR_SLOT(outline->threads, struct thread_lines, thread->index)->lines;
}

bool xr_outline_visit(const struct xr_outline *outline, const struct xr_thread *thread,
		      void (*take)(const GArray *lines, void *data), void *data, GError **error)
{
	const struct thread_lines *tree =
		XR_SLOT(outline->threads, struct thread_lines, thread->index);
	uint64_t number = 1;

	for (unsigned i = 0; tree->batches && i < tree->batches->len; i++) {
		g_autoptr(GArray) lines = xr_line_spool_read(
			outline->spool_fd, &g_array_index(tree->batches, struct xr_line_batch, i),
			error);

		if (!lines)
			return false;
		for (unsigned j = 0; j < lines->len; j++, number++) {
			struct xr_line *line = &g_array_index(lines, struct xr_line, j);
			const struct xr_line *late =
				line->function ? NULL
					       : g_hash_table_lookup(tree->late, (void *)number);

			if (!late)
				continue;
			*line = *late;
			xr_values_ref(line->values);
		}
		take(lines, data);
	}
	take(tree->lines, data);
	return true;
}

void xr_outline_fini(struct xr_outline *outline)
{
	if (outline->has_spool)
		close(outline->spool_fd);
	g_clear_error(&outline->error);
	g_clear_pointer(&outline->threads, g_array_unref);
}
