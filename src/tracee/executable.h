/* executable.h: looks at a program's file to say why running it traced nothing. */
#ifndef XR_TRACEE_EXECUTABLE_H
#define XR_TRACEE_EXECUTABLE_H

/* `program` is looked up as the shell would. Returns the cause and the next step, to g_free(). It
 * states only what it has checked. */
char *xr_executable_explain_untraced(const char *program);

#endif
