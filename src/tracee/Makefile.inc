noinst_LIBRARIES += libtracee.a
libtracee_a_CFLAGS = $(TOOL_CFLAGS)
libtracee_a_SOURCES = \
	src/tracee/args.c src/tracee/args.h \
	src/tracee/block_order.c src/tracee/block_order.h \
	src/tracee/blocks.c src/tracee/blocks.h \
	src/tracee/call_stacks.c src/tracee/call_stacks.h \
	src/tracee/client.c src/tracee/client.h \
	src/tracee/clock.c src/tracee/clock.h \
	src/tracee/collector_wait.c src/tracee/collector_wait.h \
	src/tracee/deleted_file.c src/tracee/deleted_file.h \
	src/tracee/directory.c src/tracee/directory.h \
	src/tracee/executable.c src/tracee/executable.h \
	src/tracee/filter.c src/tracee/filter.h \
	src/tracee/module_table.c src/tracee/module_table.h \
	src/tracee/monitor.c src/tracee/monitor.h \
	src/tracee/namespace.c src/tracee/namespace.h \
	src/tracee/patch_lock.c src/tracee/patch_lock.h \
	src/tracee/patch_state.c src/tracee/patch_state.h \
	src/tracee/patcher.c src/tracee/patcher.h \
	src/tracee/perf_events.c src/tracee/perf_events.h \
	src/tracee/process_tree.c src/tracee/process_tree.h \
	src/tracee/procfs.c src/tracee/procfs.h \
	src/tracee/remote.c src/tracee/remote.h \
	src/tracee/stacks.c src/tracee/stacks.h \
	src/tracee/switch_result.c src/tracee/switch_result.h \
	src/tracee/program_files.c src/tracee/program_files.h \
	src/tracee/refusal.c src/tracee/refusal.h \
	src/tracee/thread_counters.c src/tracee/thread_counters.h \
	src/tracee/unlinked.c src/tracee/unlinked.h \
	src/tracee/view.c src/tracee/view.h \
	src/tracee/attach/attach.c src/tracee/attach/attach.h \
	src/tracee/attach/cpu.h \
	src/tracee/attach/inject.c src/tracee/attach/inject.h \
	src/tracee/attach/program.c src/tracee/attach/program.h \
	src/tracee/attach/request.h \
	src/tracee/attach/safe_point.c src/tracee/attach/safe_point.h \
	src/tracee/attach/seccomp.c src/tracee/attach/seccomp.h \
	src/tracee/attach/thread.c src/tracee/attach/thread.h \
	src/tracee/attach/unwinder.h \
	src/tracee/attach/wait_kind.c
if X86_64
libtracee_a_SOURCES += \
	src/tracee/x86_64/cpu.c src/tracee/x86_64/stub.S src/tracee/x86_64/unwinder.c
else
libtracee_a_SOURCES += \
	src/tracee/aarch64/cpu.c src/tracee/aarch64/frame.h src/tracee/aarch64/restart.c \
	src/tracee/aarch64/state.h src/tracee/aarch64/stub.S src/tracee/aarch64/unwinder.c
endif
