# The code that runs inside an event. sys.h says what it must not do.
noinst_LTLIBRARIES += libeventpath.la
libeventpath_la_CFLAGS = $(AM_CFLAGS) -mgeneral-regs-only -ffreestanding -fasynchronous-unwind-tables
libeventpath_la_SOURCES = \
	src/preload/event/contexts.h src/preload/event/cpu.h \
	src/preload/event/dispatch.c src/preload/event/dispatch.h \
	src/preload/event/emit.c src/preload/event/emit.h \
	src/preload/event/growth.c src/preload/event/growth.h \
	src/preload/event/hooks.c src/preload/event/hooks.h \
	src/preload/event/jumps.c src/preload/event/jumps.h \
	src/preload/event/pool.c src/preload/event/pool.h \
	src/preload/event/relatives.c src/preload/event/relatives.h \
	src/preload/event/session.c src/preload/event/session.h \
	src/preload/event/state.c src/preload/event/state.h \
	src/preload/event/sys.h \
	src/preload/event/thread_stack.c src/preload/event/thread_stack.h \
	src/preload/event/trampolines.h \
	src/preload/event/values.c src/preload/event/values.h \
	src/preload/event/wait_switch.c src/preload/event/wait_switch.h \
	src/preload/event/waits.c src/preload/event/waits.h
if X86_64
libeventpath_la_SOURCES += \
	src/preload/event/x86_64/capture.S \
	src/preload/event/x86_64/contexts.h \
	src/preload/event/x86_64/cpu.h \
	src/preload/event/x86_64/function.inc \
	src/preload/event/x86_64/trampoline.inc \
	src/preload/event/x86_64/trampolines.S
else
libeventpath_la_SOURCES += \
	src/preload/event/aarch64/capture.S \
	src/preload/event/aarch64/contexts.h \
	src/preload/event/aarch64/cpu.h \
	src/preload/event/aarch64/event_sled.c src/preload/event/aarch64/event_frame.h \
	src/preload/event/aarch64/function.inc \
	src/preload/event/aarch64/preserve.S \
	src/preload/event/aarch64/trampolines.S
endif
