noinst_LTLIBRARIES += libpatcher.la
libpatcher_la_SOURCES = \
	src/patcher/lock.h \
	src/patcher/map.c src/patcher/map.h \
	src/patcher/patch.c src/patcher/patch.h \
	src/patcher/plans.c \
	src/patcher/sled.h
if X86_64
libpatcher_la_SOURCES += src/patcher/x86_64/sled.c
else
libpatcher_la_SOURCES += src/patcher/aarch64/sled.c src/patcher/aarch64/forms.h
endif
