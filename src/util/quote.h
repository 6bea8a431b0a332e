/* quote.h: users' text as each file format needs it, so that it stays text. Each function takes any
 * bytes, and returns a string for g_free(). */
#ifndef XR_UTIL_QUOTE_H
#define XR_UTIL_QUOTE_H

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
char *xr_quote_json(const char *text);

/* The rest start from xr_text_safe(), so they stay on one line. */

/* One frame of a folded stack: ';' becomes ':', and a final number cannot be taken for a count. */
char *xr_quote_folded(const char *text);

/* One field, in quotes if it needs them, and after a ' if a spreadsheet would run it. */
char *xr_quote_csv(const char *text);

/* For the content of an element, or an attribute's value. */
char *xr_quote_xml(const char *text);

#endif
