/* executable.h: looks at a program's file to see whether it can be traced, and why not. */
#ifndef XR_TRACEE_EXECUTABLE_H
#define XR_TRACEE_EXECUTABLE_H

#include <stdbool.h>

/* Whether the file can be read, and has an instrumentation map or calls the hooks. */
bool xr_executable_is_instrumented(const char *path);

/* `program` is looked up as the shell would. Returns the cause and the next step, to g_free(). It
 * states only what it has checked. */
char *xr_executable_explain_untraced(const char *program);

#endif
