lib_LTLIBRARIES += libxraypreload.la
libxraypreload_la_SOURCES = \
	src/preload/loader/attached.c src/preload/loader/attached.h \
	src/preload/loader/collector.c src/preload/loader/collector.h \
	src/preload/loader/fork_check.c src/preload/loader/fork_check.h \
	src/preload/loader/image.c src/preload/loader/image.h \
	src/preload/loader/imports.c src/preload/loader/imports.h \
	src/preload/loader/jump_imports.c src/preload/loader/jump_imports.h \
	src/preload/loader/lifecycle.c \
	src/preload/loader/linker_calls.c src/preload/loader/linker_calls.h \
	src/preload/loader/namespaces.c src/preload/loader/namespaces.h \
	src/preload/loader/machine.c src/preload/loader/machine.h \
	src/preload/loader/message.c src/preload/loader/message.h \
	src/preload/loader/module_table.c src/preload/loader/module_table.h \
	src/preload/loader/modules.c src/preload/loader/modules.h \
	src/preload/loader/object_tracing.c src/preload/loader/object_tracing.h \
	src/preload/loader/objects.c src/preload/loader/objects.h \
	src/preload/loader/selection.c src/preload/loader/selection.h \
	src/preload/loader/signals.c src/preload/loader/signals.h \
	src/preload/loader/slot_uses.h src/preload/loader/probe.h \
	src/preload/loader/wait_imports.c src/preload/loader/wait_imports.h \
	src/preload/loader/spawn_helper.c src/preload/loader/spawn_helper.h \
	src/preload/loader/startup.c src/preload/loader/startup.h \
	src/preload/loader/text.c src/preload/loader/text.h
libxraypreload_la_SOURCES += \
	src/preload/api/api.c \
	src/preload/api/attach.c \
	src/preload/api/llvm/abi.h \
	src/preload/api/llvm/flags.c src/preload/api/llvm/flags.h \
	src/preload/api/llvm/functions.c src/preload/api/llvm/functions.h \
	src/preload/api/llvm/handlers.c \
	src/preload/api/llvm/linked.c src/preload/api/llvm/linked.h \
	src/preload/api/llvm/modes.c \
	src/preload/api/llvm/patching.c \
	src/preload/api/llvm/premain.c \
	src/preload/api/llvm/recorder.c src/preload/api/llvm/recorder.h \
	src/preload/api/llvm/shared.c
if X86_64
libxraypreload_la_SOURCES += \
	src/preload/loader/x86_64/jump_stub.S \
	src/preload/loader/x86_64/linker_stubs.S \
	src/preload/loader/x86_64/slot_uses.c \
	src/preload/loader/x86_64/thunks.S \
	src/preload/loader/x86_64/wait_stubs.S \
	src/preload/loader/x86_64/probe.c
else
libxraypreload_la_SOURCES += \
	src/preload/loader/aarch64/jump_stub.S \
	src/preload/loader/aarch64/linker_stubs.S \
	src/preload/loader/aarch64/redirect.inc \
	src/preload/loader/aarch64/slot_uses.c \
	src/preload/loader/aarch64/thunks.S \
	src/preload/loader/aarch64/wait_stubs.S \
	src/preload/loader/aarch64/probe.c
endif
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
