noinst_LIBRARIES += libwording.a
libwording_a_CFLAGS = $(TOOL_CFLAGS)
libwording_a_SOURCES = \
	src/wording/changes.c src/wording/changes.h \
	src/wording/filter.c src/wording/filter.h \
	src/wording/locks.c src/wording/locks.h \
	src/wording/remarks.c src/wording/remarks.h \
	src/wording/slice.c src/wording/slice.h \
	src/wording/slow_call.c src/wording/slow_call.h
