#include "trace/thread_notes.h"

#include <glib.h>

static void to_program_event(const struct xr_note *note, struct xr_event *event)
{
	static const enum xr_event_kind kinds[] = { XR_EV_CUSTOM,    XR_EV_FRAME_BEGIN,
						    XR_EV_FRAME_END, XR_EV_ANNOTATION,
						    XR_EV_PAUSE,     XR_EV_RESUME };

	event->kind = kinds[note->type - XR_NOTE_EVENT];
	event->data = note->tail;
	event->size_bytes = note->tail_bytes;
	event->count = xr_note_number(note, XR_TEXT_FULL_BYTES);
	if (note->type == XR_NOTE_EVENT) {
		event->kind = xr_note_number(note, XR_EVENT_IS_TYPED) ? XR_EV_TYPED : XR_EV_CUSTOM;
		event->type = (uint16_t)xr_note_number(note, XR_EVENT_TYPE);
		event->count = xr_note_number(note, XR_EVENT_FULL_BYTES);
	}
	event->count = MAX(event->count, event->size_bytes);
}

bool xr_thread_note_to_event(const struct xr_note *note, struct xr_event *event)
{
	if (note->type >= XR_NOTE_EVENT && note->type <= XR_NOTE_RESUME) {
		to_program_event(note, event);
	} else if (note->type == XR_NOTE_GAP) {
		*event = (struct xr_event){ XR_EV_GAP, .pid = event->pid, .tid = event->tid,
					    .tsc = event->tsc,
					    .count = xr_note_number(note, XR_GAP_EVENTS) };
	} else if (note->type == XR_NOTE_UNWIND) {
		event->kind = XR_EV_UNWIND;
		event->id = (uint32_t)xr_note_number(note, XR_UNWIND_FUNCTION);
		event->count = xr_note_number(note, XR_UNWIND_CALLS);
		event->uncertain_ticks = xr_note_number(note, XR_UNWIND_UNCERTAIN_TICKS);
	} else if (note->type == XR_NOTE_SWITCH) {
		event->kind = XR_EV_SWITCH;
		event->uncertain_ticks = xr_note_number(note, XR_SWITCH_UNCERTAIN_TICKS);
	} else if (note->type == XR_NOTE_ARGUMENTS || note->type == XR_NOTE_RESULT) {
		event->kind = XR_EV_VALUES;
	} else {
		return false;
	}
	return true;
}
