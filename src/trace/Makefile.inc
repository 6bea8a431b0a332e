noinst_LTLIBRARIES += libtrace.la
libtrace_la_CFLAGS = $(TOOL_CFLAGS)
libtrace_la_SOURCES = \
	src/trace/binary.c src/trace/binary.h \
	src/trace/basic_reader.c \
	src/trace/calls.c src/trace/calls.h \
	src/trace/error.h \
	src/trace/frames.c src/trace/frames.h \
	src/trace/mark.c src/trace/mark.h \
	src/trace/merge.c src/trace/merge.h \
	src/trace/outline.c src/trace/outline.h \
	src/trace/slots.h \
	src/trace/compare.c src/trace/compare.h \
	src/trace/quote.c src/trace/quote.h \
	src/trace/slowest.c src/trace/slowest.h \
	src/trace/event.h \
	src/trace/events.c src/trace/events.h \
	src/trace/fdr_reader.c \
	src/trace/fdr_record.c src/trace/fdr_record.h \
	src/trace/histogram.c src/trace/histogram.h \
	src/trace/log.c src/trace/log.h \
	src/trace/notes.c src/trace/notes.h \
	src/trace/profile.c src/trace/profile.h \
	src/trace/selection.c src/trace/selection.h \
	src/trace/series.c src/trace/series.h \
	src/trace/stream.c src/trace/stream.h \
	src/trace/symbols.c src/trace/symbols.h \
	src/trace/trace.c src/trace/trace.h \
	src/trace/linker_map.c src/trace/linker_map.h \
	src/trace/yaml_parser.c src/trace/yaml_parser.h \
	src/trace/yaml_reader.c \
	src/trace/binary_writer.c \
	src/trace/convert.c src/trace/convert.h \
	src/trace/fdr_dump.c src/trace/fdr_dump.h \
	src/trace/output.c src/trace/output.h \
	src/trace/sorter.c src/trace/sorter.h \
	src/trace/trace_event.c \
	src/trace/trie.c src/trace/trie.h \
	src/trace/yaml_writer.c src/trace/yaml_writer.h \
	src/trace/pipeline.c src/trace/pipeline.h \
	src/trace/basic_record.h \
	src/trace/names.c src/trace/names.h \
	src/trace/text.c src/trace/text.h
