bin_PROGRAMS += xrayctl
xrayctl_CFLAGS = $(TOOL_CFLAGS)
xrayctl_LDADD = libexport.la libcollector.la libtrace.la libpatcher.la libcommon.la $(TOOL_LIBS)
xrayctl_SOURCES = \
	src/xrayctl/cli.c src/xrayctl/cli.h \
	src/xrayctl/caveats.c src/xrayctl/caveats.h \
	src/xrayctl/flush.c src/xrayctl/ps.c src/xrayctl/record.c src/xrayctl/switch.c src/xrayctl/top.c \
	src/xrayctl/live.c src/xrayctl/live.h \
	src/xrayctl/info.c \
	src/xrayctl/progress.c src/xrayctl/progress.h \
	src/xrayctl/reading.c src/xrayctl/reading.h \
	src/xrayctl/report.c \
	src/xrayctl/diff.c \
	src/xrayctl/export.c \
	src/xrayctl/frames.c \
	src/xrayctl/last.c \
	src/xrayctl/lines.c src/xrayctl/lines.h \
	src/xrayctl/slowest.c \
	src/xrayctl/tree.c \
	src/xrayctl/skip_list.c src/xrayctl/skip_list.h \
	src/xrayctl/llvm.c src/xrayctl/llvm.h \
	src/xrayctl/llvm_account.c \
	src/xrayctl/llvm_convert.c \
	src/xrayctl/llvm_graph.c \
	src/xrayctl/llvm_stack.c \
	src/xrayctl/palette.c src/xrayctl/palette.h \
	src/xrayctl/json.c src/xrayctl/json.h \
	src/xrayctl/table.c src/xrayctl/table.h \
	src/xrayctl/commands.h src/xrayctl/main.c
