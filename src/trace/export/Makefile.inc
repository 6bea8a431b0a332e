noinst_LTLIBRARIES += libexport.la
libexport_la_CFLAGS = $(TOOL_CFLAGS)
libexport_la_CPPFLAGS = $(AM_CPPFLAGS) -DXR_PAGE_DIR='"$(srcdir)/src/trace/export"'
libexport_la_SOURCES = \
	src/trace/export/chrome.c \
	src/trace/export/csv.c \
	src/trace/export/export.c src/trace/export/export.h \
	src/trace/export/folded.c \
	src/trace/export/html.c \
	src/trace/export/perfetto.c \
	src/trace/export/pprof.c \
	src/trace/export/protobuf.c src/trace/export/protobuf.h \
	src/trace/export/svg.c \
	src/trace/export/timeline.c src/trace/export/timeline.h

# html.c embeds these.
page_files = src/trace/export/page.html src/trace/export/page.css src/trace/export/page.js
$(libexport_la_OBJECTS): $(page_files)
EXTRA_DIST += $(page_files)
