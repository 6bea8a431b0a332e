noinst_LIBRARIES += libsymbols.a
libsymbols_a_CFLAGS = $(TOOL_CFLAGS)
libsymbols_a_SOURCES = \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/linker_map.c src/symbols/linker_map.h \
	src/symbols/names.c src/symbols/names.h \
	src/symbols/symbols.c src/symbols/symbols.h
