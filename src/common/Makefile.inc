noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	src/common/attach.h \
	src/common/bitmap.h \
	src/common/cpu.h src/common/x86_64/cpu.h \
	src/common/aarch64/cpu.h src/common/aarch64/instructions.h \
	src/common/fdr.h \
	src/common/install.c src/common/install.h \
	src/common/loss.h \
	src/common/note.c src/common/note.h \
	src/common/options.c src/common/options.h \
	src/common/rendezvous.c src/common/rendezvous.h \
	src/common/ring.h \
	src/common/segment.h \
	src/common/test_point.h \
	src/common/ticks.h \
	src/common/units.c src/common/units.h \
	src/common/value_note.h \
	src/common/value_plan.h \
	src/common/waits.c src/common/waits.h
libcommon_la_CPPFLAGS = $(AM_CPPFLAGS) -DXR_BINDIR='"$(bindir)"' -DXR_LIBDIR='"$(libdir)"' \
	-DXR_LIB_TO_BIN=\"$$(realpath -ms --relative-to='$(libdir)' '$(bindir)')\" \
	-DXR_BIN_TO_LIB=\"$$(realpath -ms --relative-to='$(bindir)' '$(libdir)')\"
