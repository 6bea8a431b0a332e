noinst_LIBRARIES += libformat.a
libformat_a_CFLAGS = $(TOOL_CFLAGS)
libformat_a_SOURCES = \
	src/format/basic_reader.c \
	src/format/basic_record.h \
	src/format/event.h \
	src/format/fdr_reader.c \
	src/format/fdr_record.c src/format/fdr_record.h \
	src/format/log.c src/format/log.h \
	src/format/yaml_reader.c
