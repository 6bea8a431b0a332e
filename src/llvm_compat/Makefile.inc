noinst_LIBRARIES += libllvm_compat.a
libllvm_compat_a_CFLAGS = $(TOOL_CFLAGS)
libllvm_compat_a_SOURCES = \
	src/llvm_compat/account.c src/llvm_compat/account.h \
	src/llvm_compat/binary_writer.c \
	src/llvm_compat/convert.c src/llvm_compat/convert.h \
	src/llvm_compat/fdr_dump.c src/llvm_compat/fdr_dump.h \
	src/llvm_compat/graph.c src/llvm_compat/graph.h \
	src/llvm_compat/palette.c src/llvm_compat/palette.h \
	src/llvm_compat/sorter.c src/llvm_compat/sorter.h \
	src/llvm_compat/stack.c src/llvm_compat/stack.h \
	src/llvm_compat/stats.h \
	src/llvm_compat/trace_event.c \
	src/llvm_compat/yaml_writer.c src/llvm_compat/yaml_writer.h
