/* thread_notes.h: turns the notes among a thread's records into events. Private to this folder. */
#ifndef XR_TRACE_THREAD_NOTES_H
#define XR_TRACE_THREAD_NOTES_H

#include "common/note.h"
#include "format/event.h"

/* Turns the custom event that holds the note into the event that the note stands for. Returns false
 * for a note that stands for none. */
bool xr_thread_note_to_event(const struct xr_note *note, struct xr_event *event);

#endif
