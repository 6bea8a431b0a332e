/* suite.h: a unit test file ends with XR_SUITE(name, test, test, ...), which is all that the shared
 * main needs. CK_RUN_SUITE=name runs one suite. XR_SOURCE_DIR is the root of the source tree. */
#ifndef XR_TESTS_SUITE_H
#define XR_TESTS_SUITE_H

#include <check.h>

/* `tests` ends with NULL. */
void xr_suite_add(const char *name, const TTest *const *tests);

#define XR_SUITE(name, ...)                                                                        \
	__attribute__((constructor)) static void add_suite_##name(void)                            \
	{                                                                                          \
		xr_suite_add(#name, (const TTest *const[]){ __VA_ARGS__, NULL });                  \
	}

#endif
