#include "trace/notes.h"

#include "trace/counters.h"
#include "trace/naming.h"
#include "trace/schedule.h"
#include "trace/sources.h"
#include "trace/values.h"
#include "trace/variables.h"

#include <stdlib.h>

void xr_notes_reset(struct xr_process *process)
{
	g_array_set_size(process->patches, 0);
	g_array_set_size(process->triggers, 0);
}

static void add_clock(struct xr_process *process, const struct xr_note *note)
{
	GArray *clocks = process->clocks;
	struct xr_clock clock = xr_clock_of_note(note);

	if (!clocks->len ||
	    clock.readings[XR_CLOCK_TSC] >
		    g_array_index(clocks, struct xr_clock, clocks->len - 1).readings[XR_CLOCK_TSC])
		g_array_append_val(clocks, clock);
}

static int compare_ids(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* Returns the note's ids, sorted. Repeated switching repeats one list, so equal lists are shared.
 */
static GBytes *intern_ids(struct xr_trace *trace, const struct xr_note *note)
{
	size_t count = note->tail_bytes / sizeof(uint32_t);
	uint32_t *ids = g_memdup2(note->tail, count * sizeof(*ids));

	if (count)
		qsort(ids, count, sizeof(*ids), compare_ids);

	GBytes *list = g_bytes_new_take(ids, count * sizeof(*ids));
	GBytes *known = g_hash_table_lookup(trace->id_lists, list);

	if (known)
		g_bytes_unref(list);
	else
		g_hash_table_add(trace->id_lists, list);
	return known ? known : list;
}

static void add_patch(struct xr_process *process, const struct xr_note *note)
{
	uint64_t action = xr_note_number(note, XR_PATCH_ACTION);
	struct xr_patch patch = { (enum xr_patch_action)action, xr_note_number(note, XR_PATCH_TSC),
				  xr_note_number(note, XR_PATCH_FUNCTIONS),
				  intern_ids(process->trace, note) };

	if (action > XR_PATCH_MUTED)
		return;
	/* Each part of a trace repeats the mutings that still hold, so skip duplicates. */
	for (unsigned i = process->patches->len; i-- > 0;) {
		const struct xr_patch *known = &g_array_index(process->patches, struct xr_patch, i);

		if (known->tsc < patch.tsc)
			break;
		if (known->action == patch.action && known->tsc == patch.tsc &&
		    known->ids == patch.ids)
			return;
	}
	g_array_append_val(process->patches, patch);
}

static void add_trigger(struct xr_process *process, const struct xr_note *note)
{
	struct xr_trigger trigger = {
		.id = (uint32_t)xr_note_number(note, XR_TRIGGER_FUNCTION),
		.tid = (uint32_t)xr_note_number(note, XR_TRIGGER_TID),
		.start_ns = xr_process_ns(process, xr_note_number(note, XR_TRIGGER_START_TSC)),
		.end_ns = xr_process_ns(process, xr_note_number(note, XR_TRIGGER_END_TSC)),
	};

	trigger.end_ns = MAX(trigger.end_ns, trigger.start_ns);
	g_array_append_val(process->triggers, trigger);
}

void xr_notes_warn(struct xr_process *process, const char *warning)
{
	if (!g_ptr_array_find_with_equal_func(process->warnings, warning, g_str_equal, NULL))
		g_ptr_array_add(process->warnings, g_strdup(warning));
}

bool xr_notes_apply(struct xr_process *process, const struct xr_note *note, GError **error)
{
	switch (note->type) {
	case XR_NOTE_MODULE:
		return xr_naming_add_module(process, note, error);
	case XR_NOTE_FUNCTION:
		xr_naming_add_function(process, note);
		break;
	case XR_NOTE_SOURCE:
		xr_sources_add(process, note);
		break;
	case XR_NOTE_VALUE_TYPE:
		xr_signatures_add(&process->signatures, note);
		break;
	case XR_NOTE_VARIABLE:
		xr_variables_add(process, note);
		break;
	case XR_NOTE_COUNTERS:
		xr_counters_add(process, note);
		break;
	case XR_NOTE_SCHEDULE:
		xr_schedule_add(process, note);
		break;
	case XR_NOTE_CLOCK:
		add_clock(process, note);
		break;
	case XR_NOTE_PATCH:
		add_patch(process, note);
		break;
	case XR_NOTE_TRIGGER:
		add_trigger(process, note);
		break;
	case XR_NOTE_WARNING:
		xr_notes_warn(process, xr_note_string(note, 0));
		break;
	default:
		break;
	}
	return true;
}

/* Trigger and patch notes may come before the notes that name their functions. */
void xr_notes_finish(struct xr_process *process)
{
	if (process->trace->is_finding_names)
		return;
	for (unsigned i = 0; i < process->triggers->len; i++) {
		struct xr_trigger *trigger =
			&g_array_index(process->triggers, struct xr_trigger, i);

		trigger->function = trigger->id ? xr_process_function(process, trigger->id) : NULL;
	}
	for (unsigned i = 0; i < process->patches->len; i++) {
		const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, i);
		size_t size_bytes;
		const uint32_t *ids = g_bytes_get_data(patch->ids, &size_bytes);

		for (size_t j = 0; patch->action == XR_PATCH_MUTED && j < size_bytes / sizeof(*ids);
		     j++) {
			struct xr_function *function = xr_process_find_function(process, ids[j]);

			if (function)
				function->muted = true;
		}
	}
}
