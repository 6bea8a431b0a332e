noinst_LTLIBRARIES += libsymbols.la
libsymbols_la_CFLAGS = $(TOOL_CFLAGS)
libsymbols_la_SOURCES = \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/linker_map.c src/symbols/linker_map.h \
	src/symbols/names.c src/symbols/names.h \
	src/symbols/symbols.c src/symbols/symbols.h
