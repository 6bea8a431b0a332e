noinst_LIBRARIES += libanalysis.a
libanalysis_a_CFLAGS = $(TOOL_CFLAGS)
libanalysis_a_SOURCES = \
	src/analysis/baseline.c src/analysis/baseline.h \
	src/analysis/compare.c src/analysis/compare.h \
	src/analysis/contention.c src/analysis/contention.h \
	src/analysis/difference.c src/analysis/difference.h \
	src/analysis/frames.c src/analysis/frames.h \
	src/analysis/last.c src/analysis/last.h \
	src/analysis/lock_cause.c src/analysis/lock_cause.h \
	src/analysis/locks.c src/analysis/locks.h \
	src/analysis/mark.c src/analysis/mark.h \
	src/analysis/merge.c src/analysis/merge.h \
	src/analysis/outline.c src/analysis/outline.h \
	src/analysis/profile.c src/analysis/profile.h \
	src/analysis/runs.c src/analysis/runs.h \
	src/analysis/slowest.c src/analysis/slowest.h \
	src/analysis/verdict.c src/analysis/verdict.h
