UNIT_SOURCES += tests/unit/map.c tests/unit/note.c tests/unit/units.c

# The slowest come first, so that a parallel run ends evenly.
E2E_TESTS += \
	tests/e2e/cases.sh \
	tests/e2e/memory_models.sh \
	tests/e2e/rseq.sh \
	tests/e2e/transparency.sh \
	tests/e2e/smoke.sh \
	tests/e2e/modules.sh \
	tests/e2e/control.sh \
	tests/e2e/crashes.sh \
	tests/e2e/resource_limits.sh \
	tests/e2e/damage.sh \
	tests/e2e/storage.sh \
	tests/e2e/upgrade.sh \
	tests/e2e/selection.sh \
	tests/e2e/privilege.sh \
	tests/e2e/formats.sh \
	tests/e2e/released.sh \
	tests/e2e/manual.sh \
	tests/e2e/harness.sh \
	$(scaled_tests)

# Short in make check, and at full length in make stress.
scaled_tests = tests/e2e/many_processes.sh tests/e2e/faults.sh tests/e2e/patching.sh
STRESS_TESTS += $(scaled_tests)
EXTRA_DIST += tests/release.sh tests/record-release
