UNIT_SOURCES += tests/unit/clocks.c
UNIT_SOURCES += tests/unit/calls.c tests/unit/histogram.c tests/unit/logs.c tests/unit/names.c \
	tests/unit/damage.c tests/unit/script.c tests/unit/script.h

E2E_TESTS += tests/e2e/llvm_differential.sh tests/e2e/reading.sh tests/e2e/reading_traces.sh
E2E_TESTS += tests/e2e/clocks.sh tests/e2e/damaged_files.sh
STRESS_TESTS += tests/e2e/damaged_files.sh

UNIT_SOURCES += tests/unit/patterns.c
E2E_TESTS += tests/e2e/names.sh tests/e2e/long_lists.sh

UNIT_SOURCES += tests/unit/index.c tests/unit/answers.c tests/unit/answers.h \
	tests/unit/random_trace.c tests/unit/random_trace.h
E2E_TESTS += tests/e2e/index.sh
UNIT_SOURCES += tests/unit/durations.c
