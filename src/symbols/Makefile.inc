noinst_LIBRARIES += libsymbols.a
libsymbols_a_CFLAGS = $(TOOL_CFLAGS)
libsymbols_a_CPPFLAGS = $(AM_CPPFLAGS) $(DEMANGLE_CPPFLAGS)
# LLVM's headers have assertions, and a symbol is not trusted.
libsymbols_a_CXXFLAGS = -std=c++17 -DNDEBUG -fvisibility=hidden -Wall -Wextra -Wshadow $(GLIB_CFLAGS)
libsymbols_a_SOURCES = \
	src/symbols/abbreviate.c src/symbols/abbreviate.h \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/binary_finder.c src/symbols/binary_finder.h \
	src/symbols/definition.c src/symbols/definition.h \
	src/symbols/function_names.c src/symbols/function_names.h \
	src/symbols/linker_map.c src/symbols/linker_map.h \
	src/symbols/llvm_demangle.cpp src/symbols/llvm_demangle.h \
	src/symbols/miss.c src/symbols/miss.h \
	src/symbols/members.c src/symbols/members.h \
	src/symbols/names.c src/symbols/names.h \
	src/symbols/pattern.c src/symbols/pattern.h \
	src/symbols/glob_filter.c src/symbols/glob_filter.h \
	src/symbols/pattern_index.c src/symbols/pattern_index.h \
	src/symbols/pattern_set.c src/symbols/pattern_set.h \
	src/symbols/plt.h \
	src/symbols/symbol_table.c src/symbols/symbol_table.h \
	src/symbols/symbols.c src/symbols/symbols.h \
	src/symbols/values/abi.h \
	src/symbols/values/capture.c src/symbols/values/capture.h \
	src/symbols/values/location.c src/symbols/values/location.h \
	src/symbols/values/operand.c src/symbols/values/operand.h \
	src/symbols/values/parameters.c src/symbols/values/parameters.h \
	src/symbols/values/request.c src/symbols/values/request.h \
	src/symbols/values/shape.c src/symbols/values/shape.h \
	src/symbols/values/types.c src/symbols/values/types.h
if X86_64
libsymbols_a_SOURCES += src/symbols/x86_64/abi.c src/symbols/x86_64/plt.c
else
libsymbols_a_SOURCES += src/symbols/aarch64/abi.c src/symbols/aarch64/plt.c
endif
