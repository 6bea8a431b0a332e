if X86_64
UNIT_SOURCES += tests/unit/wait_kinds.c
endif
E2E_TESTS += $(attach_tests)
STRESS_TESTS += $(attach_tests)
EXTRA_DIST += tests/attach.sh
attach_tests = tests/e2e/attach.sh tests/e2e/attach_steps.sh

# 1,000 attaches, and xrayctl killed at each step for every kind of program.
.PHONY: stress-attach
stress-attach:
	$(MAKE) stress STRESS_TESTS='$(attach_tests)'
