# The test build: copies of the library, xrayd and xrayctl in tests/points, with the test points of
# src/common/test_point.h compiled in. Nothing here is installed.
E2E_TESTS += tests/e2e/patch_parties.sh tests/e2e/patch_races.sh tests/e2e/slow_lines.sh
EXTRA_DIST += tests/points.sh
POINTS_CPPFLAGS = $(AM_CPPFLAGS) -DXR_TEST_POINTS

# The tools' files that have test points. The linker takes the rest from the usual libraries.
tool_points_sources = tests/points/test_point.c \
	src/collector/worker/control.c \
	src/collector/worker/line_reader.c \
	src/patcher/patch.c \
	src/tracee/patcher.c \
	src/tracee/stacks.c \
	src/tracee/attach/attach.c \
	src/tracee/attach/inject.c \
	src/tracee/attach/thread.c
if AARCH64
tool_points_sources += src/tracee/aarch64/restart.c
endif

check_PROGRAMS += tests/points/xrayd tests/points/xrayctl
tests_points_xrayd_SOURCES = $(tool_points_sources)
tests_points_xrayd_CPPFLAGS = $(POINTS_CPPFLAGS)
tests_points_xrayd_CFLAGS = $(TOOL_CFLAGS)
tests_points_xrayd_LDADD = $(xrayd_OBJECTS) $(xrayd_LDADD)
tests_points_xrayd_DEPENDENCIES = xrayd

tests_points_xrayctl_SOURCES = $(tool_points_sources)
tests_points_xrayctl_CPPFLAGS = $(POINTS_CPPFLAGS)
tests_points_xrayctl_CFLAGS = $(TOOL_CFLAGS)
tests_points_xrayctl_LDADD = $(xrayctl_OBJECTS) $(xrayctl_LDADD)
tests_points_xrayctl_DEPENDENCIES = xrayctl

check_LTLIBRARIES = tests/points/libxraypreload.la
tests_points_libxraypreload_la_SOURCES = tests/points/test_point.c \
	$(libxraypreload_la_SOURCES) $(libpatcher_la_SOURCES)
tests_points_libxraypreload_la_CPPFLAGS = $(POINTS_CPPFLAGS)
tests_points_libxraypreload_la_LIBADD = libeventpath.la libcommon.la
# Without -rpath, libtool would make a static library.
tests_points_libxraypreload_la_LDFLAGS = $(libxraypreload_la_LDFLAGS) -rpath $(libdir)
