noinst_LIBRARIES += libsymbols.a
libsymbols_a_CFLAGS = $(TOOL_CFLAGS)
libsymbols_a_CPPFLAGS = $(AM_CPPFLAGS) $(DEMANGLE_CPPFLAGS)
libsymbols_a_CXXFLAGS = -std=c++17 -fvisibility=hidden -Wall -Wextra -Wshadow $(GLIB_CFLAGS)
libsymbols_a_SOURCES = \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/linker_map.c src/symbols/linker_map.h \
	src/symbols/llvm_demangle.cpp src/symbols/llvm_demangle.h \
	src/symbols/names.c src/symbols/names.h \
	src/symbols/symbols.c src/symbols/symbols.h
