# On AArch64, GCC cannot mark a function's returns.
if X86_64
pkglibexec_PROGRAMS = xrayd-as
xrayd_as_CFLAGS = $(TOOL_CFLAGS)
xrayd_as_LDADD = libxrutil.a libcommon.la $(GLIB_LIBS)
xrayd_as_SOURCES = \
	src/gcc_sleds/assembly.c src/gcc_sleds/assembly.h \
	src/gcc_sleds/attr_list.c src/gcc_sleds/attr_list.h \
	src/gcc_sleds/loops.c src/gcc_sleds/loops.h \
	src/gcc_sleds/main.c \
	src/gcc_sleds/rewrite.c src/gcc_sleds/rewrite.h

nodist_pkgdata_DATA = xrayd-gcc.specs
endif
EXTRA_DIST += src/gcc_sleds/xrayd-gcc.specs.in
CLEANFILES += xrayd-gcc.specs

xrayd-gcc.specs: src/gcc_sleds/xrayd-gcc.specs.in Makefile
	$(AM_V_GEN)sed 's|[@]pkglibexecdir[@]|$(pkglibexecdir)|' $< >$@
