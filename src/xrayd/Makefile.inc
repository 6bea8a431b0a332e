bin_PROGRAMS += xrayd
xrayd_CFLAGS = $(TOOL_CFLAGS)
xrayd_LDADD = $(COLLECTOR_LIBS) $(TOOL_LIBS)
xrayd_SOURCES = src/xrayd/main.c

systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = xrayd.service
EXTRA_DIST += systemd/xrayd.service.in
CLEANFILES += xrayd.service

xrayd.service: systemd/xrayd.service.in Makefile
	$(AM_V_GEN)sed 's|[@]bindir[@]|$(bindir)|' $< >$@
