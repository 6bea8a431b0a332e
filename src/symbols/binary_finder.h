/* binary_finder.h: finds the ELF files of a trace's modules when the trace is read, to name the
 * functions that had no symbol when it was recorded. A file counts only if it is the same build. */
#ifndef XR_SYMBOLS_BINARY_FINDER_H
#define XR_SYMBOLS_BINARY_FINDER_H

#include "symbols/binary.h"

#include <glib.h>

struct xr_binary_finder;

struct xr_binary_finder *xr_binary_finder_new(void);
void xr_binary_finder_free(struct xr_binary_finder *finder);

/* Adds an unstripped file or a debug file that the user named, or a folder with such files. */
bool xr_binary_finder_add(struct xr_binary_finder *finder, const char *path, GError **error);

/* The files (struct xr_binary) of the module that was loaded from `path`; maybe none. It looks
 * among the user's files, at `path` itself, and under /usr/lib/debug. The finder owns the array. */
const GPtrArray *xr_binary_finder_find(struct xr_binary_finder *finder, const char *path,
				       const char *build_id);

/* Whether `binary`, from the file `binary_path`, is that module or its debug file. With no build id
 * only the file's name can tell, so use it just for a file that the user named. */
bool xr_binary_is_module(struct xr_binary *binary, const char *binary_path, const char *path,
			 const char *build_id);

/* The path of a file from xr_binary_finder_add() that no search has returned, or NULL. */
const char *xr_binary_finder_unused(const struct xr_binary_finder *finder);

#endif
