# One non-recursive build. Each folder lists its own files in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -I$(top_srcdir)/include
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wwrite-strings -Wvla
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARNINGS)

# For everything outside the preloaded library, which links libc alone.
TOOL_CFLAGS = $(AM_CFLAGS) -pthread $(GLIB_CFLAGS) $(JSON_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(ZSTD_CFLAGS) $(YAML_CFLAGS) $(UNWIND_CFLAGS)
TOOL_LIBS = $(GLIB_LIBS) $(JSON_LIBS) $(ELF_LIBS) $(DW_LIBS) $(ZSTD_LIBS) $(YAML_LIBS) \
	$(UNWIND_LIBS) $(IBERTY_LIBS) $(DEMANGLE_LIBS) $(ZLIB_LIBS) -lm

# Our own libraries, one for each folder. Each comes before those that it uses.
READER_LIBS = libllvm_compat.a libexport.a libwording.a libanalysis.a libtrace.a
COLLECTOR_LIBS = libsupervisor.a libworker.a libtracee.a libformat.a libsymbols.a \
	libxrutil.a libpatcher.la libcommon.la

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
TESTS =

include src/common/Makefile.inc
include src/patcher/Makefile.inc
include src/preload/event/Makefile.inc
include src/preload/Makefile.inc
include src/util/Makefile.inc
include src/symbols/Makefile.inc
include src/format/Makefile.inc
include src/trace/Makefile.inc
include src/analysis/Makefile.inc
include src/wording/Makefile.inc
include src/export/Makefile.inc
include src/llvm_compat/Makefile.inc
include src/tracee/Makefile.inc
include src/collector/worker/Makefile.inc
include src/collector/supervisor/Makefile.inc
include src/xrayd/Makefile.inc
include src/xrayctl/Makefile.inc
include src/gcc_sleds/Makefile.inc
include include/Makefile.inc
include man/Makefile.inc
include share/Makefile.inc
include tests/Makefile.inc
include bench/Makefile.inc
EXTRA_DIST += README.md docs
