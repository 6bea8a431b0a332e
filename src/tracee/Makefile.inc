noinst_LIBRARIES += libtracee.a
libtracee_a_CFLAGS = $(TOOL_CFLAGS)
libtracee_a_SOURCES = \
	src/tracee/blocks.c src/tracee/blocks.h \
	src/tracee/client.c src/tracee/client.h \
	src/tracee/clock.c src/tracee/clock.h \
	src/tracee/collector_wait.c src/tracee/collector_wait.h \
	src/tracee/directory.c src/tracee/directory.h \
	src/tracee/filter.c src/tracee/filter.h \
	src/tracee/module_table.c src/tracee/module_table.h \
	src/tracee/monitor.c src/tracee/monitor.h \
	src/tracee/patch_lock.c src/tracee/patch_lock.h \
	src/tracee/patch_state.c src/tracee/patch_state.h \
	src/tracee/process.c src/tracee/process.h \
	src/tracee/remote.c src/tracee/remote.h \
	src/tracee/stacks.c src/tracee/stacks.h \
	src/tracee/view.c src/tracee/view.h
