noinst_LTLIBRARIES += libpatcher.la
libpatcher_la_SOURCES = \
	src/patcher/map.c src/patcher/map.h
