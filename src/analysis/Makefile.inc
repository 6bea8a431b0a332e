noinst_LTLIBRARIES += libanalysis.la
libanalysis_la_CFLAGS = $(TOOL_CFLAGS)
libanalysis_la_SOURCES = \
	src/analysis/compare.c src/analysis/compare.h \
	src/analysis/frames.c src/analysis/frames.h \
	src/analysis/mark.c src/analysis/mark.h \
	src/analysis/merge.c src/analysis/merge.h \
	src/analysis/outline.c src/analysis/outline.h \
	src/analysis/profile.c src/analysis/profile.h \
	src/analysis/slowest.c src/analysis/slowest.h
