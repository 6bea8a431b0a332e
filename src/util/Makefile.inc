noinst_LIBRARIES += libxrutil.a
libxrutil_a_CFLAGS = $(TOOL_CFLAGS)
libxrutil_a_SOURCES = \
	src/util/clock_track.c src/util/clock_track.h \
	src/util/cores.h \
	src/util/errors.c src/util/errors.h \
	src/util/histogram.c src/util/histogram.h \
	src/util/output.c src/util/output.h \
	src/util/paged_array.c src/util/paged_array.h \
	src/util/quote.c src/util/quote.h \
	src/util/slots.h \
	src/util/sorted_records.c src/util/sorted_records.h \
	src/util/sparse.c src/util/sparse.h \
	src/util/spool_sort.c src/util/spool_sort.h \
	src/util/stream.c src/util/stream.h \
	src/util/switches.c src/util/switches.h \
	src/util/text.c src/util/text.h \
	src/util/trie.c src/util/trie.h \
	src/util/yaml_parser.c src/util/yaml_parser.h
