bin_PROGRAMS += xrayctl
xrayctl_CFLAGS = $(TOOL_CFLAGS) $(NCURSES_CFLAGS)
xrayctl_LDADD = $(READER_LIBS) $(COLLECTOR_LIBS) $(TOOL_LIBS) $(NCURSES_LIBS)
xrayctl_SOURCES = src/xrayctl/main.c
xrayctl_SOURCES += \
	src/xrayctl/browse/browser.c src/xrayctl/browse/browser.h \
	src/xrayctl/browse/function_view.c \
	src/xrayctl/browse/keys.c src/xrayctl/browse/keys.h \
	src/xrayctl/browse/paint.c src/xrayctl/browse/paint.h \
	src/xrayctl/browse/pane.c src/xrayctl/browse/pane.h \
	src/xrayctl/browse/slowest_view.c \
	src/xrayctl/browse/table_view.c \
	src/xrayctl/browse/task.c src/xrayctl/browse/task.h \
	src/xrayctl/browse/terminal.c src/xrayctl/browse/terminal.h \
	src/xrayctl/browse/text_views.c \
	src/xrayctl/browse/threads_view.c \
	src/xrayctl/browse/tree_view.c \
	src/xrayctl/browse/views.h
xrayctl_SOURCES += \
	src/xrayctl/commands/attaching.c src/xrayctl/commands/attaching.h \
	src/xrayctl/commands/browse.c \
	src/xrayctl/commands/calls.c \
	src/xrayctl/commands/commands.h \
	src/xrayctl/commands/diff.c \
	src/xrayctl/commands/export.c \
	src/xrayctl/commands/flush.c \
	src/xrayctl/commands/frames.c \
	src/xrayctl/commands/gate.c src/xrayctl/commands/gate.h \
	src/xrayctl/commands/info.c \
	src/xrayctl/commands/last.c \
	src/xrayctl/commands/live.c src/xrayctl/commands/live.h \
	src/xrayctl/commands/llvm.c src/xrayctl/commands/llvm.h \
	src/xrayctl/commands/llvm_account.c \
	src/xrayctl/commands/llvm_convert.c \
	src/xrayctl/commands/llvm_graph.c \
	src/xrayctl/commands/llvm_stack.c \
	src/xrayctl/commands/locks.c \
	src/xrayctl/commands/own_switch.c src/xrayctl/commands/own_switch.h \
	src/xrayctl/commands/ps.c \
	src/xrayctl/commands/reading.c src/xrayctl/commands/reading.h \
	src/xrayctl/commands/record.c \
	src/xrayctl/commands/record_process.c src/xrayctl/commands/record_process.h \
	src/xrayctl/commands/report.c \
	src/xrayctl/commands/skip_list.c src/xrayctl/commands/skip_list.h \
	src/xrayctl/commands/slowest.c \
	src/xrayctl/commands/switch.c src/xrayctl/commands/switch.h \
	src/xrayctl/commands/targets.c src/xrayctl/commands/targets.h \
	src/xrayctl/commands/top.c \
	src/xrayctl/commands/tree.c
xrayctl_SOURCES += \
	src/xrayctl/ui/caveats.c src/xrayctl/ui/caveats.h \
	src/xrayctl/ui/changes.c src/xrayctl/ui/changes.h \
	src/xrayctl/ui/cli.c src/xrayctl/ui/cli.h \
	src/xrayctl/ui/found_calls.c src/xrayctl/ui/found_calls.h \
	src/xrayctl/ui/json.c src/xrayctl/ui/json.h \
	src/xrayctl/ui/lines.c src/xrayctl/ui/lines.h \
	src/xrayctl/ui/locks.c src/xrayctl/ui/locks.h \
	src/xrayctl/ui/place.c src/xrayctl/ui/place.h \
	src/xrayctl/ui/process_messages.c src/xrayctl/ui/process_messages.h \
	src/xrayctl/ui/process_notes.c src/xrayctl/ui/process_notes.h \
	src/xrayctl/ui/progress.c src/xrayctl/ui/progress.h \
	src/xrayctl/ui/reasons.c src/xrayctl/ui/reasons.h \
	src/xrayctl/ui/table.c src/xrayctl/ui/table.h
