noinst_LTLIBRARIES += libtrace.la
libtrace_la_CFLAGS = $(TOOL_CFLAGS)
libtrace_la_SOURCES = \
	src/trace/binary.c src/trace/binary.h \
	src/trace/names.c src/trace/names.h \
	src/trace/text.c src/trace/text.h
