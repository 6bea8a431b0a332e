AC_PREREQ([2.69])
AC_INIT([xrayd], [0.1.0])
AC_CONFIG_SRCDIR([src/common/fdr.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_AWK
LT_INIT([disable-static])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*|aarch64-*linux*], [],
	[AC_MSG_ERROR([xrayd runs on x86-64 and AArch64 Linux only, not on $host])])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])

dnl close_range() is the newest function that we cannot do without. Newer ones are optional.
AC_MSG_CHECKING([for glibc 2.34 or later])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
#include <features.h>
#if __GLIBC__ * 1000 + __GLIBC_MINOR__ < 2034
#error
#endif
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
	AC_MSG_ERROR([xrayd needs glibc 2.34 or later, as in Debian 12, Ubuntu 22.04 and RHEL 9])])

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config's macros are missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl XR_NEED(VARIABLE, pkg-config module, Debian package): one run names everything that is missing.
missing=
needed=
AC_DEFUN([XR_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"; needed="$needed, $2"])])
XR_NEED([GLIB], [glib-2.0 >= 2.68], [libglib2.0-dev])
XR_NEED([JSON], [json-c >= 0.14], [libjson-c-dev])
XR_NEED([ELF], [libelf], [libelf-dev])
XR_NEED([DW], [libdw], [libdw-dev])
XR_NEED([ZSTD], [libzstd >= 1.4.0], [libzstd-dev])
XR_NEED([YAML], [yaml-0.1], [libyaml-dev])
XR_NEED([UNWIND], [libunwind-ptrace libunwind-generic], [libunwind-dev])
XR_NEED([NCURSES], [ncursesw], [libncurses-dev])
XR_NEED([CHECK], [check >= 0.12], [check])
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
	[missing="$missing libiberty-dev"; needed="$needed, libiberty"])
XR_NEED([ZLIB], [zlib], [zlib1g-dev])
AC_ARG_VAR([LLVM_CONFIG], [llvm-config of LLVM 19 or later, for its demangler])
AC_ARG_VAR([DEMANGLE_CPPFLAGS], [preprocessor flags for that demangler, overriding llvm-config])
AC_ARG_VAR([DEMANGLE_LIBS], [linker flags for that demangler, overriding llvm-config])
AC_CHECK_PROGS([LLVM_CONFIG], [llvm-config-19 llvm-config], [false])
AS_IF([test -n "$DEMANGLE_LIBS"], [],
	[test "$($LLVM_CONFIG --version | cut -d. -f1)" -ge 19 2>/dev/null &&
	DEMANGLE_LIBS="$($LLVM_CONFIG --link-static --libfiles demangle) -lstdc++"],
	[DEMANGLE_CPPFLAGS="-isystem$($LLVM_CONFIG --includedir)"],
	[missing="$missing llvm-19-dev"; needed="$needed, LLVM >= 19"])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing or too old:${needed#,}
On Debian: apt-get install$missing])])

AC_CONFIG_FILES([Makefile include/xrayd.pc include/xrayd-gcc.pc])
AC_OUTPUT
