# make consumers: installs the programs that read our exports, Spark too, and tests with them all.
UNIT_SOURCES += tests/unit/exploring.c
UNIT_SOURCES += tests/unit/call_values.c tests/unit/outline.c tests/unit/quote.c tests/unit/verdict.c
UNIT_SOURCES += tests/unit/paged_array.c
E2E_TESTS += tests/e2e/explain.sh tests/e2e/diff.sh tests/e2e/export.sh tests/e2e/completion.sh
E2E_TESTS += tests/e2e/gate.sh tests/e2e/structure.sh
E2E_TESTS += tests/e2e/typed_input.sh tests/e2e/page.sh tests/e2e/memory.sh
E2E_TESTS += tests/e2e/calls.sh tests/e2e/sources.sh
E2E_TESTS += tests/e2e/browse.sh tests/e2e/coarse_clock.sh
EXTRA_DIST += tests/browse.sh
EXTRA_DIST += tests/consumers tests/explain.sh tests/page.sh biome.json package.json

.PHONY: consumers
consumers:
	$(srcdir)/scripts/consumers '$(abs_builddir)/consumers' spark
	XR_SPARK=1 $(MAKE) check TESTS=tests/e2e/export.sh
