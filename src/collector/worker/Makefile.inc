noinst_LIBRARIES += libworker.a
libworker_a_CFLAGS = $(TOOL_CFLAGS)
libworker_a_SOURCES = \
	src/collector/worker/batch.c src/collector/worker/batch.h \
	src/collector/worker/budget.c src/collector/worker/budget.h \
	src/collector/worker/call_filter.c src/collector/worker/call_filter.h \
	src/collector/worker/control.c src/collector/worker/control.h \
	src/collector/worker/drain.c src/collector/worker/drain.h \
	src/collector/worker/encoded_thread.c src/collector/worker/encoded_thread.h \
	src/collector/worker/encoder.c src/collector/worker/encoder.h \
	src/collector/worker/encoder_state.h \
	src/collector/worker/family.c src/collector/worker/family.h \
	src/collector/worker/line_reader.c src/collector/worker/line_reader.h \
	src/collector/worker/part.c src/collector/worker/part.h \
	src/collector/worker/pending_notes.c src/collector/worker/pending_notes.h \
	src/collector/worker/scheduler.c src/collector/worker/scheduler.h \
	src/collector/worker/settings.c src/collector/worker/settings.h \
	src/collector/worker/source_notes.c src/collector/worker/source_notes.h \
	src/collector/worker/triggers.c src/collector/worker/triggers.h \
	src/collector/worker/value_writer.c src/collector/worker/value_writer.h \
	src/collector/worker/worker.c src/collector/worker/worker.h
