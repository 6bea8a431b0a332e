UNIT_SOURCES += tests/unit/map.c tests/unit/note.c tests/unit/units.c

E2E_TESTS += tests/e2e/harness.sh
