/* quote.h: escapes a user's text, such as a function name, for JSON, CSV, XML or folded stacks, so
 * that the reader of the file takes it for text. Each function accepts any bytes, and returns a
 * string for g_free(). */
#ifndef XR_UTIL_QUOTE_H
#define XR_UTIL_QUOTE_H

#include <stdbool.h>

/* A JSON string, including its quotes. Bytes that are not UTF-8 become U+FFFD. */
char *xr_quote_json(const char *text);

/* Takes valid JSON, and escapes the characters in its strings that JSON allows but a terminal would
 * obey: DEL, C1 and direction controls. xr_quote_json() does this too. */
char *xr_quote_json_controls(const char *json);

/* The others first escape control characters with xr_text_safe(), so the result is one line. */

/* One frame of a folded stack: ';' becomes ':', and a final number cannot be taken for a count. */
char *xr_quote_folded(const char *text);

/* One CSV field, in quotes if it needs them. Text that a spreadsheet would run as a formula gets
 * an apostrophe before it. */
char *xr_quote_csv(const char *text);

/* The same with choices, for llvm-xray's CSV, which puts every text in quotes. */
char *xr_quote_csv_field(const char *text, bool always_quote, bool guard_formula);

/* For the content of an element, or an attribute's value. */
char *xr_quote_xml(const char *text);

#endif
