noinst_LTLIBRARIES += libpatcher.la
libpatcher_la_SOURCES = \
	src/patcher/lock.h \
	src/patcher/map.c src/patcher/map.h \
	src/patcher/patch.c src/patcher/patch.h \
	src/patcher/sled.h src/patcher/x86_64/sled.c
