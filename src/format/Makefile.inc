noinst_LIBRARIES += libformat.a
libformat_a_CFLAGS = $(TOOL_CFLAGS)
libformat_a_SOURCES = \
	src/format/basic_reader.c \
	src/format/basic_record.h \
	src/format/event.h \
	src/format/fdr_reader.c \
	src/format/fdr_record.c src/format/fdr_record.h \
	src/format/id_list.c src/format/id_list.h \
	src/format/index.c src/format/index.h \
	src/format/index_writer.c src/format/index_writer.h \
	src/format/log.c src/format/log.h \
	src/format/summarizer.c src/format/summarizer.h \
	src/format/summary.c src/format/summary.h \
	src/format/yaml_reader.c
