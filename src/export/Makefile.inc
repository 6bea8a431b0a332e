noinst_LIBRARIES += libexport.a
libexport_a_CFLAGS = $(TOOL_CFLAGS)
libexport_a_CPPFLAGS = $(AM_CPPFLAGS) -DXR_PAGE_DIR='"$(srcdir)/src/export"'
libexport_a_SOURCES = \
	src/export/arrows.c src/export/arrows.h \
	src/export/chrome.c \
	src/export/csv.c \
	src/export/export.c src/export/export.h \
	src/export/folded.c \
	src/export/html.c \
	src/export/perfetto.c \
	src/export/pprof.c \
	src/export/protobuf.c src/export/protobuf.h \
	src/export/svg.c \
	src/export/thread_states.c src/export/thread_states.h \
	src/export/timeline.c src/export/timeline.h

# html.c embeds these.
page_files = src/export/page.html src/export/page.css src/export/page.js
$(libexport_a_OBJECTS): $(page_files)
EXTRA_DIST += $(page_files)
