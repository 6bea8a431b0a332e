# make check                           everything
# make check TESTS=tests/e2e/smoke.sh  one file
# make installcheck                    the end-to-end tests, against the installed programs
# make check-stubbed                   that those tests fail with a broken xrayctl: see tests/stubs.sh
# make check-vm                        the cases that need other kernel settings, in qemu
# make check-package                   the Debian packages, in a new Debian root
# make stress                          the long runs
# make fuzz                            see tests/fuzz/Makefile.inc
#
# A group of tests adds to these three lists from a tests/NAME.inc of its own. The files under
# tests/e2e, tests/programs and tests/data are distributed without being listed.
UNIT_SOURCES =
E2E_TESTS =
STRESS_TESTS =

# What the unit tests and the fuzz targets link.
TESTED_LIBS = $(READER_LIBS) $(COLLECTOR_LIBS)

include tests/smoke.inc
include tests/explain.inc
include tests/core.inc
include tests/reader.inc
include tests/api.inc
include tests/attach.inc
include tests/points.inc
include tests/fuzz/Makefile.inc
include tests/vm/Makefile.inc
include tests/package/Makefile.inc

check_PROGRAMS += tests/unit/suites tests/supervise
tests_unit_suites_SOURCES = tests/unit/main.c tests/unit/suite.h $(UNIT_SOURCES)
tests_unit_suites_CFLAGS = $(TOOL_CFLAGS) $(CHECK_CFLAGS)
tests_unit_suites_CPPFLAGS = $(AM_CPPFLAGS) -DXR_SOURCE_DIR='"$(abs_top_srcdir)"'
tests_unit_suites_LDADD = $(TESTED_LIBS) $(TOOL_LIBS) $(CHECK_LIBS)

TESTS += tests/unit/suites $(E2E_TESTS)
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER) --ignore-exit
SH_LOG_COMPILER = bash
EXTRA_DIST += tests/lib.sh tests/stubs.sh tests/bin tests/data tests/e2e tests/models \
	tests/programs

# The test programs that tests/bin/compile-once has kept, and what tests/vm/boot has downloaded.
mostlyclean-local:
	rm -rf tests/compiled tests/guest-kernel

INSTALLCHECK_TESTS = $(E2E_TESTS)
installcheck-local:
	XR_BINDIR='$(bindir)' XR_LIBDIR='$(libdir)' XR_INCLUDEDIR='$(includedir)' \
		$(MAKE) check TESTS='$(INSTALLCHECK_TESTS)'

.PHONY: check-stubbed stress
check-stubbed:
	XR_STUBS=1 $(MAKE) check TESTS='$(E2E_TESTS)'

stress:
	XR_STRESS=1 $(MAKE) check TESTS='$(STRESS_TESTS)'
EXTRA_DIST += .ci .clang-format .clang-tidy .shellcheckrc tests/.clang-tidy examples scripts
