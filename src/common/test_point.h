/* test_point.h: named places where a test can pause a thread, to aim a race or a signal exactly.
 * They exist only in the test build (tests/points.inc), and are empty in the installed programs.
 *
 * A test creates the file $XR_TEST_POINTS/NAME. The first thread to reach that point renames the
 * file to NAME.PID, and waits until the test removes it. */
#ifndef XR_COMMON_TEST_POINT_H
#define XR_COMMON_TEST_POINT_H

#ifdef XR_TEST_POINTS
void xr_test_point(const char *name); /* in tests/points/test_point.c */
#else
#define xr_test_point(name) ((void)0)
#endif

#endif
