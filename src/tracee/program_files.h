/* program_files.h: lists the executable and the libraries of a program that has no segment to list
 * them. Each function returns an array of paths, which is empty if there is no such program. */
#ifndef XR_TRACEE_PROGRAM_FILES_H
#define XR_TRACEE_PROGRAM_FILES_H

#include <glib.h>
#include <stdint.h>

/* Those that the command would start with. It is looked up as the shell would. */
GPtrArray *xr_program_files_of_command(const char *program);

/* Those that the process has mapped. */
GPtrArray *xr_program_files_of_process(uint32_t pid);

#endif
