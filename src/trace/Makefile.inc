noinst_LIBRARIES += libtrace.a
libtrace_a_CFLAGS = $(TOOL_CFLAGS)
libtrace_a_SOURCES = \
	src/trace/call.h \
	src/trace/calls.c src/trace/calls.h \
	src/trace/chunks.c src/trace/chunks.h \
	src/trace/clock_filter.c src/trace/clock_filter.h \
	src/trace/clock_periods.c src/trace/clock_periods.h \
	src/trace/counters.c src/trace/counters.h \
	src/trace/delivery.c src/trace/delivery.h \
	src/trace/durations.c src/trace/durations.h \
	src/trace/event_pass.c src/trace/event_pass.h \
	src/trace/event_visitor.h \
	src/trace/events.c src/trace/events.h \
	src/trace/filtering.c src/trace/filtering.h \
	src/trace/function.h \
	src/trace/function_table.c src/trace/function_table.h \
	src/trace/handover.c src/trace/handover.h \
	src/trace/helper_task.c src/trace/helper_task.h \
	src/trace/naming.c src/trace/naming.h \
	src/trace/notes.c src/trace/notes.h \
	src/trace/pass_state.h \
	src/trace/pipeline.c src/trace/pipeline.h \
	src/trace/resolution.c src/trace/resolution.h \
	src/trace/resolve.c src/trace/resolve.h \
	src/trace/values.c src/trace/values.h \
	src/trace/variables.c src/trace/variables.h \
	src/trace/schedule.c src/trace/schedule.h \
	src/trace/selection.c src/trace/selection.h \
	src/trace/series.c src/trace/series.h \
	src/trace/sources.c src/trace/sources.h \
	src/trace/sharing.c src/trace/sharing.h \
	src/trace/skipping.c src/trace/skipping.h \
	src/trace/stack.c src/trace/stack.h \
	src/trace/suspended.c src/trace/suspended.h \
	src/trace/thread_notes.c src/trace/thread_notes.h \
	src/trace/totals.c src/trace/totals.h \
	src/trace/trace.c src/trace/trace.h
