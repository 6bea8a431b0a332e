#include "xrayctl/ui/process_notes.h"

#include "common/units.h"
#include "util/text.h"
#include "xrayctl/ui/process_messages.h"

#include <stdio.h>

struct process_note {
	const struct xr_process *process; /* the first */
	GArray *pids;			  /* uint32_t; empty once it is merged into another note */
	uint64_t first_ns;
	uint64_t last_ns;
	char *text;
};

static void clear_note(void *pointer)
{
	struct process_note *note = pointer;

	g_array_unref(note->pids);
	g_free(note->text);
}

GArray *xr_process_notes_new(void)
{
	GArray *notes = g_array_new(FALSE, FALSE, sizeof(struct process_note));

	g_array_set_clear_func(notes, clear_note);
	return notes;
}

void xr_process_notes_add(GArray *notes, const struct xr_process *process, uint64_t moment_ns,
			  const char *format, ...)
{
	uint32_t pid = process->pid;
	struct process_note note = { process, g_array_new(FALSE, FALSE, sizeof(pid)), moment_ns,
				     moment_ns, NULL };
	va_list arguments;

	va_start(arguments, format);
	note.text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_array_append_val(note.pids, pid);
	g_array_append_val(notes, note);
}

static int by_time(const void *a, const void *b)
{
	uint64_t a_ns = ((const struct process_note *)a)->first_ns;
	uint64_t b_ns = ((const struct process_note *)b)->first_ns;

	return (a_ns > b_ns) - (a_ns < b_ns);
}

static bool can_absorb(const struct process_note *earlier, const struct process_note *note)
{
	if (note->first_ns - earlier->last_ns > XR_NS_PER_S)
		return false;
	for (guint i = 0; i < earlier->pids->len; i++) {
		if (g_array_index(earlier->pids, uint32_t, i) == note->process->pid)
			return false;
	}
	return true;
}

void xr_process_notes_merge(GArray *notes)
{
	/* The latest note with each program and text. A program's name has no slash. */
	g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	g_array_sort(notes, by_time);
	for (guint i = 0; i < notes->len; i++) {
		struct process_note *note = &g_array_index(notes, struct process_note, i);
		g_autofree char *key = g_strconcat(note->process->program, "/", note->text, NULL);
		struct process_note *earlier = g_hash_table_lookup(latest, key);

		if (earlier && can_absorb(earlier, note)) {
			g_array_append_vals(earlier->pids, note->pids->data, 1);
			g_array_set_size(note->pids, 0);
			earlier->last_ns = note->first_ns;
		} else {
			g_hash_table_insert(latest, g_steal_pointer(&key), note);
		}
	}
}

static struct xr_formatted format_moment(const struct xr_trace *trace, uint64_t time_ns)
{
	struct xr_formatted moment = xr_format_ns(time_ns);

	if (trace->options.in_ticks)
		snprintf(moment.text, sizeof(moment.text), "tick %" G_GUINT64_FORMAT, time_ns);
	return moment;
}

static int by_pid(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static char *format_note(const struct process_note *note)
{
	const struct xr_process *process = note->process;
	struct xr_formatted first = format_moment(process->trace, note->first_ns);
	struct xr_formatted last = format_moment(process->trace, note->last_ns);
	GString *line = g_string_new(NULL);

	g_array_sort(note->pids, by_pid);

	g_autofree char *pids = xr_format_pids((const uint32_t *)note->pids->data, note->pids->len);

	if (note->pids->len > 1)
		g_string_printf(line, "%s, %s: ", process->program, pids);
	else if (process->trace->processes->len > 1)
		g_string_printf(line, "%s[%u]: ", process->program, process->pid);
	if (strcmp(first.text, last.text) != 0)
		g_string_append_printf(line, "between %s and %s, ", first.text, last.text);
	else if (note->first_ns != XR_NO_MOMENT)
		g_string_append_printf(line, "at %s, ", first.text);
	return g_string_free(g_string_append(line, note->text), FALSE);
}

void xr_process_notes_format(const GArray *notes, GPtrArray *lines)
{
	for (guint i = 0; i < notes->len; i++) {
		const struct process_note *note = &g_array_index(notes, struct process_note, i);

		if (note->pids->len)
			g_ptr_array_add(lines, format_note(note));
	}
}
