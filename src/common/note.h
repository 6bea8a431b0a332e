/* note.h: notes, the metadata records that xrayd adds to a trace file: function and thread names,
 * clock readings, counts of lost events and so on. XRay's log format (FDR) has no records for
 * these, so each note is stored as an FDR custom event with this payload:
 *
 *	signature (6 bytes), version (u8), type (u8), n (u32), n numbers (u64 each), tail
 *
 * The tail is NUL-terminated strings, unless the type says otherwise. A later release may append
 * numbers, strings and types: readers take a missing number as 0 and a missing string as "", and
 * skip unknown types. The version changes only when that is not enough. xray-trace(5) has the
 * rules on order. Only a log whose header names xrayd as its writer holds notes.
 *
 * A process's trace is split into files called parts, and each part can be read alone. */
#ifndef XR_COMMON_NOTE_H
#define XR_COMMON_NOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XR_NOTE_SIGNATURE "\177xrayd"

enum {
	XR_NOTE_SIGNATURE_BYTES = 6,
	XR_NOTE_HEAD_BYTES = 12,
	XR_NOTE_VERSION = 1,
	XR_NOTE_TID = 0,       /* the blocks of this thread hold the notes about the process */
	XR_NOTE_BEGIN_TSC = 1, /* llvm-xray needs one earliest time, shared by every thread */
};

/* The most open calls that the collector and the readers follow on one stack, and on all of a
 * process's suspended stacks together. */
enum {
	XR_MAX_STACK_DEPTH = 1000000,
};

enum xr_note_type {
	/* About the process, in blocks of XR_NOTE_TID, at the time when they were written. */
	XR_NOTE_PROCESS = 1,  /* once, first. Strings: program, host, command line, options */
	XR_NOTE_CLOCK = 2,    /* before the first event, then about once a second */
	XR_NOTE_MODULE = 3,   /* before its functions. Strings: path, build id in hex */
	XR_NOTE_FUNCTION = 4, /* before the id's first use. Strings: name, symbol, file, aliases */
	XR_NOTE_TOTALS = 5,   /* ends each write; the last one has the file's totals */
	XR_NOTE_PATCH = 6,    /* sleds were switched on or off. Tail: u32 function ids */
	XR_NOTE_TRIGGER = 7,  /* a slow call, or the program, asked for this snapshot */
	XR_NOTE_WARNING = 8,  /* the trace is incomplete or inexact. String: the message */
	XR_NOTE_VARIABLE = 9, /* a lock is in a global variable. String: the symbol */
	XR_NOTE_VALUE_TYPE = 10, /* describes an argument or a result: see value_note.h */
	XR_NOTE_INDEX = 12,	 /* ends a large file that was closed: see format/index.h */
	XR_NOTE_SOURCE = 13,	 /* any time after the function's note. String: its file's path */
	XR_NOTE_COUNTERS = 14,	 /* a sample. Tail: struct xr_thread_counters */
	XR_NOTE_SCHEDULE = 15,	 /* threads' time off the CPU. Tail: struct xr_schedule_span */

	/* About one thread, among its records. They are not events. */
	XR_NOTE_BEGIN = 16,	/* first in each thread of each file, at XR_NOTE_BEGIN_TSC */
	XR_NOTE_NAME = 17,	/* String: the thread's name from here on */
	XR_NOTE_GAP = 18,	/* events are missing here, so the open calls may have ended */
	XR_NOTE_REOPEN = 19,	/* the next entries stand for calls that were open already */
	XR_NOTE_UNWIND = 20,	/* the innermost calls have ended without returning */
	XR_NOTE_SWITCH = 21,	/* the thread moved to another stack. Tail: u32 function ids */
	XR_NOTE_ARGUMENTS = 22, /* of the call that the previous record entered */
	XR_NOTE_RESULT = 23,	/* of the call that the next record exits */

	/* Emitted by the traced program. Each counts as one event. */
	XR_NOTE_EVENT = 32,	  /* wraps an event that is empty, truncated or looks like a note */
	XR_NOTE_FRAME_BEGIN = 33, /* Tail: the label's bytes */
	XR_NOTE_FRAME_END = 34,
	XR_NOTE_ANNOTATION = 35, /* on the running call. Tail: the text's bytes */
	XR_NOTE_PAUSE = 36,	 /* until XR_NOTE_RESUME, the thread's calls are not recorded */
	XR_NOTE_RESUME = 37,
};

/* The enums below give the position of each number in a note of each type. */
enum {
	XR_PROCESS_KEY, /* random; shared by the parts of one process image, and by nothing else */
	XR_PROCESS_RUN, /* shared by the processes that one command started */
	XR_PROCESS_PID,
	XR_PROCESS_PPID,
	XR_PROCESS_UID,
	XR_PROCESS_PART,	  /* counts from 0 */
	XR_PROCESS_START_NS,	  /* CLOCK_REALTIME when tracing was set up */
	XR_PROCESS_START_TSC,	  /* the same moment */
	XR_PROCESS_MODE,	  /* 0 stream, 1 flight */
	XR_PROCESS_CLOCK,	  /* 0: ticks are the TSC's; 1: CLOCK_MONOTONIC nanoseconds */
	XR_PROCESS_EVENTS_BEFORE, /* in earlier parts */
	XR_PROCESS_LOST_BEFORE,
	XR_PROCESS_EVENT_PS,   /* the measured cost of one event, in picoseconds; 0 if unknown */
	XR_PROCESS_STEP_TICKS, /* by how much the clock advances at once; 0 if unknown */
	XR_PROCESS_NUMBERS,
};

enum {
	XR_CLOCK_TSC,
	XR_CLOCK_MONOTONIC_NS,
	XR_CLOCK_BOOTTIME_NS,
	XR_CLOCK_REALTIME_NS,
	XR_CLOCK_NUMBERS,
};

enum {
	XR_MODULE_FIRST_ID, /* the executable's is 1 */
	XR_MODULE_IDS,
	XR_MODULE_IS_EXECUTABLE,
	XR_MODULE_NUMBERS,
};

enum {
	XR_FUNCTION_ID,
	XR_FUNCTION_ADDRESS, /* in the module's ELF file */
	XR_FUNCTION_NUMBERS,
};

enum {
	XR_INDEX_CHUNKS,
	XR_INDEX_NUMBERS,
};

enum {
	XR_SOURCE_FUNCTION,
	XR_SOURCE_LINE,
	XR_SOURCE_NUMBERS,
};

enum {
	XR_VARIABLE_ADDRESS, /* of the lock, in the process */
	XR_VARIABLE_MODULE,  /* its XR_MODULE_FIRST_ID */
	XR_VARIABLE_START,   /* of the variable, in the module's ELF file */
	XR_VARIABLE_OFFSET,  /* of the lock in the variable */
	XR_VARIABLE_NUMBERS,
};

/* The note covers a period, and comes before that period's events. For as long as it is complete, a
 * thread was on a CPU unless a span says otherwise. */
enum {
	XR_SCHEDULE_START_TSC,
	XR_SCHEDULE_END_TSC,
	XR_SCHEDULE_LENGTH_NS,	 /* on CLOCK_MONOTONIC, like the other times in the note */
	XR_SCHEDULE_COMPLETE_NS, /* less than the length if records were lost after that */
	XR_SCHEDULE_LOST,	 /* records, since the previous note; a lower limit */
	XR_SCHEDULE_NUMBERS,
};

enum xr_schedule_state {
	XR_SCHEDULE_BLOCKED = 0,
	XR_SCHEDULE_PREEMPTED = 1,
	XR_SCHEDULE_FAULT = 2, /* one major page fault. It follows the spans that it contains */
	XR_SCHEDULE_STATES,
};

struct xr_schedule_span {
	uint32_t tid;
	uint32_t state;
	int64_t start_ns; /* from the period's start; a fault can begin before that */
	uint64_t duration_ns;
};
_Static_assert(sizeof(struct xr_schedule_span) == 24, "fixed by the format");

/* XR_NOTE_COUNTERS has XR_SCHEDULE_START_TSC and XR_SCHEDULE_END_TSC, between which the collector
 * read these. */
struct xr_thread_counters {
	uint32_t tid;
	uint32_t major_faults; /* of the whole process */
	uint64_t cpu_ns;
	uint64_t queued_ns; /* ready to run, and waiting for a CPU */
};
_Static_assert(sizeof(struct xr_thread_counters) == sizeof(struct xr_schedule_span),
	       "fixed by the format");

/* Each counts this file alone, so the parts of a process add up. */
enum {
	XR_TOTALS_EVENTS,
	XR_TOTALS_LOST,	    /* overwritten in flight mode, too */
	XR_TOTALS_FILTERED, /* left out by min_duration or max_depth */
	XR_TOTALS_SUPPRESSED_TRIGGERS,
	XR_TOTALS_STATE, /* enum xr_part_state */
	XR_TOTALS_NUMBERS,
};

enum xr_part_state {
	XR_PART_OPEN = 0,   /* still being written, or its collector died */
	XR_PART_CLOSED = 1, /* the process went on */
	XR_PART_FINAL = 2,  /* the process ended */
};

enum {
	XR_PATCH_ACTION,    /* enum xr_patch_action */
	XR_PATCH_TSC,	    /* when the change was complete */
	XR_PATCH_FUNCTIONS, /* how many changed; XR_PATCH_ON lists no ids */
	XR_PATCH_NUMBERS,
};

enum xr_patch_action {
	XR_PATCH_ON = 0,
	XR_PATCH_OFF = 1,   /* the open calls of these functions will show no exit */
	XR_PATCH_MUTED = 2, /* switched off by `budget`; repeated in each later part */
};

enum {
	XR_TRIGGER_FUNCTION, /* 0 when the program asked */
	XR_TRIGGER_TID,
	XR_TRIGGER_START_TSC,
	XR_TRIGGER_END_TSC,
	XR_TRIGGER_NUMBERS,
};

enum {
	XR_BEGIN_THREAD, /* the thread's number in its process; unlike a tid, never reused */
	XR_BEGIN_NUMBERS,
};

enum {
	XR_GAP_EVENTS, /* 0 if unknown. Also in XR_TOTALS_LOST, maybe of another part. */
	XR_GAP_NUMBERS,
};

/* The entry records after the note list the open calls, outermost first. Readers count them neither
 * as calls nor as events, and ignore their times. */
enum {
	XR_REOPEN_ENTRIES,
	XR_REOPEN_CAUSE, /* enum xr_reopen_cause */
	XR_REOPEN_NUMBERS,
};

enum xr_reopen_cause {
	XR_REOPEN_PART = 0,    /* a new part began; a reader of the previous part ignores them */
	XR_REOPEN_UNWOUND = 1, /* found on the stack when tracing began */
};

/* An exception, longjmp or the like ended the calls down to and including a call of FUNCTION. */
enum {
	XR_UNWIND_FUNCTION,
	XR_UNWIND_CALLS,	   /* how many calls of that function ended: more in a recursion */
	XR_UNWIND_UNCERTAIN_TICKS, /* it happened at some moment in so many ticks; 0 if exact */
	XR_UNWIND_NUMBERS,
};

/* The open calls are suspended, and those that an earlier note suspended go on. Each suspension
 * has a number, and 0 stands for no calls. A number's low XR_SUSPENSION_SLOT_BITS bits are used
 * again once its calls have gone on, or never will. The tail lists the calls that go on, outermost
 * first, if another thread or an earlier part suspended them. */
enum {
	XR_SWITCH_SUSPENDED,
	XR_SWITCH_RESUMED,
	XR_SWITCH_UNCERTAIN_TICKS,
	XR_SWITCH_IS_GUESS, /* the next call could instead be a callee, behind a large frame */
	XR_SWITCH_NUMBERS,

	XR_SUSPENSION_SLOT_BITS = 24,
};

static inline uint32_t xr_suspension_slot(uint64_t number)
{
	return number % (1 << XR_SUSPENSION_SLOT_BITS);
}

enum {
	XR_EVENT_IS_TYPED,
	XR_EVENT_TYPE,
	XR_EVENT_FULL_BYTES, /* more than the tail if the payload was truncated */
	XR_EVENT_NUMBERS,
};

enum {
	XR_TEXT_FULL_BYTES, /* of a label or an annotation: more than the tail if truncated */
	XR_TEXT_NUMBERS,
};

/* A decoded note. It points into bytes that the caller owns. */
struct xr_note {
	uint8_t type;
	uint32_t count;
	const void *numbers; /* not aligned */
	const void *tail;
	size_t tail_bytes;
};

bool xr_note_has_signature(const void *payload, size_t size_bytes);

/* Decodes a custom event's payload. Returns 0, -ENOMSG if the payload is not a note, -EPROTO if the
 * note has another version, or -EBADMSG if it is damaged. */
int xr_note_parse(const void *payload, size_t size_bytes, struct xr_note *note);

/* Returns 0 if the number is absent. */
uint64_t xr_note_number(const struct xr_note *note, uint32_t index);

/* Returns "" if the string is absent or not terminated. */
const char *xr_note_string(const struct xr_note *note, unsigned index);

/* Returns the size of the FDR record that xr_note_put() writes. */
size_t xr_note_record_bytes(const struct xr_note *note);

/* Writes the note at `out` as an FDR custom event, `delta` ticks after the thread's previous
 * record. Returns the address after it. */
uint8_t *xr_note_put(uint8_t *out, const struct xr_note *note, int32_t delta);

#endif
