bin_PROGRAMS += xrayd
xrayd_CFLAGS = $(TOOL_CFLAGS)
xrayd_LDADD = libcollector.la libtrace.la libpatcher.la libcommon.la $(TOOL_LIBS)
xrayd_SOURCES = src/xrayd/main.c
