# The event path: see sys.h for what it must not do.
noinst_LTLIBRARIES += libeventpath.la
libeventpath_la_SOURCES = \
	src/preload/dispatch.c src/preload/dispatch.h \
	src/preload/emit.c src/preload/emit.h \
	src/preload/hooks.c src/preload/hooks.h \
	src/preload/pool.c src/preload/pool.h \
	src/preload/session.c src/preload/session.h \
	src/preload/state.h \
	src/preload/sys.h \
	src/preload/trampolines.h src/preload/x86_64/trampolines.S \
	src/preload/x86_64/cpu.h
libeventpath_la_CFLAGS = $(AM_CFLAGS) -mgeneral-regs-only -ffreestanding -fasynchronous-unwind-tables

lib_LTLIBRARIES += libxraypreload.la
libxraypreload_la_SOURCES = \
	src/preload/api.c \
	src/preload/collector.c src/preload/collector.h \
	src/preload/image.c src/preload/image.h \
	src/preload/keeper.c src/preload/keeper.h \
	src/preload/lifecycle.c \
	src/preload/llvm/abi.h \
	src/preload/llvm/flags.c src/preload/llvm/flags.h \
	src/preload/llvm/functions.c src/preload/llvm/functions.h \
	src/preload/llvm/handlers.c \
	src/preload/llvm/modes.c \
	src/preload/llvm/patching.c \
	src/preload/llvm/premain.c \
	src/preload/llvm/recorder.c src/preload/llvm/recorder.h \
	src/preload/llvm/shared.c \
	src/preload/log.c src/preload/log.h \
	src/preload/machine.c src/preload/machine.h \
	src/preload/message.c src/preload/message.h \
	src/preload/modules.c src/preload/modules.h \
	src/preload/selection.c src/preload/selection.h \
	src/preload/signals.c src/preload/signals.h \
	src/preload/startup.c src/preload/startup.h \
	src/preload/table.c src/preload/table.h \
	src/preload/text.c src/preload/text.h
libxraypreload_la_LIBADD = libeventpath.la libpatcher.la libcommon.la
# Bound at load: lazy binding would run the dynamic linker inside an event.
libxraypreload_la_LDFLAGS = -avoid-version -Wl,-z,now -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/preload/libxraypreload.map
EXTRA_libxraypreload_la_DEPENDENCIES = src/preload/libxraypreload.map
EXTRA_DIST += src/preload/libxraypreload.map

# So that LD_PRELOAD finds the library by its bare name.
install-exec-hook:
	rm -f "$(DESTDIR)$(libdir)/libxraypreload.la"
	-test -n "$(DESTDIR)" || test "$$(id -u)" != 0 || PATH="$$PATH:/sbin" ldconfig

uninstall-hook:
	rm -f "$(DESTDIR)$(libdir)/libxraypreload.so"
