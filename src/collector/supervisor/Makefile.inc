noinst_LIBRARIES += libsupervisor.a
libsupervisor_a_CFLAGS = $(TOOL_CFLAGS)
libsupervisor_a_SOURCES = \
	src/collector/supervisor/families.c src/collector/supervisor/families.h \
	src/collector/supervisor/launch.c src/collector/supervisor/launch.h \
	src/collector/supervisor/metrics.c src/collector/supervisor/metrics.h \
	src/collector/supervisor/retention.c src/collector/supervisor/retention.h \
	src/collector/supervisor/supervisor.c src/collector/supervisor/supervisor.h \
	src/collector/supervisor/upgrade.c src/collector/supervisor/upgrade.h \
	src/collector/supervisor/worker_table.c src/collector/supervisor/worker_table.h
