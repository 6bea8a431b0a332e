noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	src/common/fdr.h \
	src/common/note.c src/common/note.h \
	src/common/units.c src/common/units.h
