/* files.h: the markup, styles and script of ../page, which the assembler embeds in the program. */
#ifndef XR_EXPORT_HTML_FILES_H
#define XR_EXPORT_HTML_FILES_H

#include "util/output.h"

/* Writes all of a page but its data, which may follow. */
void xr_page_files_write(struct xr_output *out);

#endif
