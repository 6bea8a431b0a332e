UNIT_SOURCES += \
	tests/unit/drain.c tests/unit/fake_segment.h \
	tests/unit/options.c \
	tests/unit/fake_text.h
if X86_64
UNIT_SOURCES += tests/unit/patch.c
endif

UNIT_SOURCES += tests/unit/pool.c tests/unit/sparse.c
TESTED_LIBS += libeventpath.la

UNIT_SOURCES += tests/unit/fake_process.h tests/unit/module_table.c tests/unit/selection.c \
	src/preload/loader/message.c \
	src/preload/loader/module_table.c \
	src/preload/loader/selection.c \
	src/preload/loader/text.c
if X86_64
UNIT_SOURCES += src/preload/loader/x86_64/probe.c
else
UNIT_SOURCES += src/preload/loader/aarch64/probe.c
endif

E2E_TESTS += tests/e2e/process_trees.sh
E2E_TESTS += tests/e2e/corners.sh
E2E_TESTS += tests/e2e/imports.sh
E2E_TESTS += tests/e2e/causes.sh tests/e2e/loading.sh
E2E_TESTS += tests/e2e/unwinding.sh
UNIT_SOURCES += tests/unit/call_stacks.c
E2E_TESTS += tests/e2e/waits.sh tests/e2e/locks.sh tests/e2e/scheduler.sh
E2E_TESTS += tests/e2e/many_threads.sh
E2E_TESTS += tests/e2e/fork_server.sh
E2E_TESTS += tests/e2e/values.sh
STRESS_TESTS += tests/e2e/values.sh
