/* trace.h: one or more log files, opened for reading as processes, threads and named functions.
 *
 *	trace = xr_trace_open(series, &options);
 *	xr_calls_read(trace, &visitor, data, &error);	(calls.h; or events.h; as often as needed)
 *	xr_trace_close(trace);
 *
 * Opening reads only the start of each file. Threads, functions and counts are discovered during a
 * pass over the events, so they are complete only after the first one. Every pass sees the same
 * events, and counts from zero. Processes, threads and functions keep their addresses and indexes
 * until the trace is closed, so a caller can keep state for each in an array (util/slots.h).
 * Use one trace from one thread at a time. A pass may start helper threads, and changes nothing in
 * the trace while they use it (sharing.h).
 *
 * Times are nanoseconds since the trace's origin: the start of its earliest process, or for a log
 * that xrayd did not write, its earliest record. Every tsc has been corrected for jumps of the
 *counter (clock_filter.h). */
#ifndef XR_TRACE_TRACE_H
#define XR_TRACE_TRACE_H

#include "common/note.h"
#include "format/log.h"
#include "trace/function_table.h"
#include "trace/selection.h"
#include "util/clock_track.h"

#include <stdatomic.h>

struct xr_binary_finder;
struct xr_page_file;
struct xr_paged_array;
struct xr_symbols;

struct xr_counts {
	uint64_t events;
	uint64_t lost_events;
	uint64_t filtered_events; /* left out by min_duration or max_depth when recording */
	uint64_t suppressed_triggers;
	uint64_t unfinished_calls; /* this and the rest: selected calls, from xr_calls_read() */
	uint64_t calls_without_entry;
	uint64_t uncertain_ns;	      /* self time that may belong to other calls: see calls.h */
	uint64_t unrecorded_switches; /* between stacks, found from stack pointers alone */
	uint64_t guessed_stacks;      /* calls taken to begin a stack, which could be callees */
};

/* An executable or shared library. Its functions have `ids` consecutive ids from `first_id`. */
struct xr_module {
	char *path;
	char *build_id;
	uint32_t first_id;
	uint32_t ids;
	bool is_executable;
	bool is_name_taken; /* an earlier module of the process has the same base name */
};

/* A moment at which functions were switched on or off. */
struct xr_patch {
	enum xr_patch_action action;
	uint64_t tsc;
	uint64_t functions;
	GBytes *ids; /* uint32_t, sorted */
};

/* The slow call, or the request from the program, that caused a snapshot. */
struct xr_trigger {
	const struct xr_function *function; /* NULL when the program asked */
	uint32_t id;
	uint32_t tid;
	uint64_t start_ns;
	uint64_t end_ns;
};

struct xr_thread {
	struct xr_process *process;
	uint32_t index; /* in the trace */
	uint32_t tid;
	char *name; /* the latest so far; "" if unknown */
	bool selected;
	uint64_t events;
	uint64_t lost_events; /* the sum of its gaps whose size is known */
	uint64_t first_ns;    /* of its events, if it has any */
	uint64_t last_ns;

	/* Private to this folder. */
	uint64_t serial;   /* from its XR_NOTE_BEGIN, plus 1; 0 if it has none */
	bool has_first_ns; /* in this pass */
	bool name_matched; /* some name that it had passes the selection */
};

/* When a process's threads were off the CPU. Private to schedule.c. */
struct xr_schedule {
	struct xr_paged_array *known; /* struct xr_state_span */
	GHashTable *threads;	      /* struct thread_spans, by tid */
	uint64_t noted_tsc; /* the end of the last note; each pass brings the same notes */
	uint64_t lost;
	uint64_t version; /* changes with the spans, and no other schedule has had it */
};

/* One process image: a process from its start or exec, to its end or next exec. */
struct xr_process {
	struct xr_trace *trace;
	uint32_t index;
	uint32_t pid;
	/* From the process note of its first part; zeroes if the log has no notes. */
	uint64_t numbers[XR_PROCESS_NUMBERS];
	char *program; /* never NULL, like the next three */
	char *host;
	char *command_line;
	char *options;
	bool selected;
	uint64_t ticks_per_second; /* 0 if unknown: a tick then counts as a nanosecond */
	GPtrArray *logs;	   /* struct xr_log, in order */
	uint64_t missing_parts;	   /* parts before or between those that were not given */

	struct xr_counts counts;
	enum xr_part_state state; /* of its last part; XR_PART_FINAL if it has no notes */
	uint64_t first_ns;	  /* of its events, if it has any */
	uint64_t last_ns;
	GPtrArray *threads;	      /* struct xr_thread */
	GPtrArray *modules;	      /* struct xr_module */
	GPtrArray *warnings;	      /* strings, from warning notes */
	GArray *patches;	      /* struct xr_patch */
	GArray *triggers;	      /* struct xr_trigger */
	GArray *clocks;		      /* struct xr_clock, in time order */
	struct xr_schedule *schedule; /* see schedule.h; NULL if it has no such notes */

	/* Private to this folder. */
	uint64_t base_tsc;
	uint64_t base_ns;
	uint64_t scale; /* nanoseconds to a tick, times 2^32 */
	GHashTable *functions_by_id;
	GHashTable *threads_by_tid;
	GHashTable *counters;	/* arrays of samples, by tid; may be NULL */
	GHashTable *variables;	/* by address; may be NULL */
	GHashTable *signatures; /* see values.h; may be NULL */
};

struct xr_trace_options {
	struct xr_selection selection;	 /* its arrays are borrowed */
	struct xr_symbols *symbols;	 /* borrowed; names for logs that carry none */
	struct xr_binary_finder *finder; /* borrowed; names for stripped modules; may be NULL */
	bool in_ticks;	     /* times are the logs' tsc, if no selector or second rate needs ns */
	bool by_id;	     /* a function is an id and a name, as for llvm-xray */
	uint64_t max_stacks; /* of merged call trees (analysis/merge.h); 0 for the default */

	unsigned cores; /* how many threads a pass may use; 0 for the CPUs in the affinity mask */

	/* Called often during a pass, and with done == total at its end. */
	void (*progress)(uint64_t done_bytes, uint64_t total_bytes);

	/* May be NULL. Once any thread sets the flag, a pass ends soon, and fails. */
	const atomic_bool *cancel;
};

enum {
	XR_RECENT_ID_BITS = 17,
};

/* An entry of the cache from (process, function id) to function. An array by id would not do: with
 * -finstrument-functions, ids are spread over the whole program. */
struct xr_recent_id {
	uint64_t key;
	struct xr_function *function;
};

struct xr_trace {
	struct xr_trace_options options; /* selection.h says what may change between passes */
	GPtrArray *processes;		 /* struct xr_process, by start; see their `selected` */
	GPtrArray *threads;		 /* struct xr_thread, by index */
	GPtrArray *functions;		 /* struct xr_function, by index; not all were called */
	GPtrArray *warnings;		 /* strings: what could not be read */
	uint64_t origin_ns;		 /* CLOCK_REALTIME; 0 if unknown */
	uint64_t units_per_second;	 /* of its times; 0 for ticks of an unknown rate */
	struct xr_counts counts;	 /* of the selected processes */
	struct xr_function_table table;	 /* owns `functions` */
	struct xr_page_file *page_file;	 /* for paged arrays that do not outlast the trace */
	bool is_map_used;		 /* options.symbols is the map of one of the modules */
	bool has_other_modules;		 /* there are modules that it is not the map of */

	/* Set by an analysis whose call tree had too many stacks; zeroes otherwise. */
	struct {
		uint64_t max_stacks;
		uint64_t error_ns; /* the most time that any one stack lacks */
	} folded;

	/* Private to this folder. */
	GPtrArray *series;     /* struct xr_series */
	bool is_finding_names; /* this pass may end before the notes that name some functions */
	GHashTable *id_lists;
	unsigned passes;
	struct xr_recent_id recent_ids[1 << XR_RECENT_ID_BITS];
};

/* Takes ownership of `series`, which comes from xr_series_group(). */
struct xr_trace *xr_trace_open(GPtrArray *series, const struct xr_trace_options *options);
void xr_trace_close(struct xr_trace *trace);

/* Adds a warning to trace->warnings, unless it is NULL or already there. Frees or keeps the string.
 */
void xr_trace_warn(struct xr_trace *trace, char *warning);

/* How many threads a pass may use. */
unsigned xr_trace_cores(const struct xr_trace *trace);

/* Converts one of the process's timestamps to nanoseconds since the trace's origin. */
static inline uint64_t xr_process_ns(const struct xr_process *process, uint64_t tsc)
{
	uint64_t ticks = tsc > process->base_tsc ? tsc - process->base_tsc : 0;

	return process->base_ns + (uint64_t)((unsigned __int128)ticks * process->scale >> 32);
}

/* The function with this id, or NULL if the id has been neither named nor used so far. */
struct xr_function *xr_process_find_function(const struct xr_process *process, uint32_t id);

/* The rest is private to this folder. */
struct xr_series;
struct xr_process *xr_trace_add_process(struct xr_trace *trace, struct xr_series *series,
					uint32_t pid);
struct xr_thread *xr_process_add_thread(struct xr_process *process, uint32_t tid);
void xr_trace_select_thread(struct xr_thread *thread);
struct xr_function *xr_process_resolve_function(struct xr_process *process, uint32_t id);

static inline uint64_t xr_recent_key(const struct xr_process *process, uint32_t id)
{
	return (uint64_t)(process->index + 1) << 32 | id;
}

static inline struct xr_recent_id *xr_recent_slot(struct xr_recent_id *cache, uint32_t id)
{
	return &cache[(id ^ id >> XR_RECENT_ID_BITS) % (1 << XR_RECENT_ID_BITS)];
}

/* The function with this id. One that no note has named is created. */
static inline struct xr_function *xr_process_function(struct xr_process *process, uint32_t id)
{
	struct xr_recent_id *recent = xr_recent_slot(process->trace->recent_ids, id);

	if (G_UNLIKELY(recent->key != xr_recent_key(process, id)))
		*recent = (struct xr_recent_id){ xr_recent_key(process, id),
						 xr_process_resolve_function(process, id) };
	return recent->function;
}

#endif
