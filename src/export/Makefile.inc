noinst_LIBRARIES += libexport.a
libexport_a_CFLAGS = $(TOOL_CFLAGS)
libexport_a_CPPFLAGS = $(AM_CPPFLAGS) -DXR_PAGE_ROOT='"$(srcdir)"' \
	-DXR_PAGE_FILES='"$(page_files)"'
libexport_a_SOURCES = \
	src/export/arrows.c src/export/arrows.h \
	src/export/chrome.c \
	src/export/csv.c \
	src/export/export.c src/export/export.h \
	src/export/folded.c \
	src/export/html/diff.c src/export/html/diff.h \
	src/export/html/document.c src/export/html/document.h \
	src/export/html/files.c src/export/html/files.h \
	src/export/html/report.c \
	src/export/html/slow_calls.c src/export/html/slow_calls.h \
	src/export/html/timelines.c src/export/html/timelines.h \
	src/export/perfetto.c \
	src/export/pprof.c \
	src/export/protobuf.c src/export/protobuf.h \
	src/export/svg.c \
	src/export/thread_states.c src/export/thread_states.h \
	src/export/timeline.c src/export/timeline.h

# html/files.c embeds these.
page_files = \
	src/export/page/base.css \
	src/export/page/boxes.js \
	src/export/page/call.js \
	src/export/page/charts.css \
	src/export/page/data.js \
	src/export/page/diff.js \
	src/export/page/dom.js \
	src/export/page/flame.js \
	src/export/page/format.js \
	src/export/page/function.js \
	src/export/page/histogram.js \
	src/export/page/main.js \
	src/export/page/overview.js \
	src/export/page/page.html \
	src/export/page/search.js \
	src/export/page/state.js \
	src/export/page/table.js \
	src/export/page/tables.css \
	src/export/page/timeline.js
$(libexport_a_OBJECTS): $(page_files)
EXTRA_DIST += $(page_files)
