/* names.h: turns symbols into the names that people read, and matches globs against them. */
#ifndef XR_SYMBOLS_NAMES_H
#define XR_SYMBOLS_NAMES_H

#include <glib.h>
#include <stdbool.h>

/* Link-time optimisation renames static functions, as in "flush.llvm.1234", and the number changes
 * from build to build. This gives the symbol without it. Free the result with g_free(). */
char *xr_name_original(const char *symbol);

/* The original symbol, demangled if it is C++ or Rust. Free the result with g_free(). */
char *xr_name_demangle(const char *symbol);

/* The symbol, demangled without parameters and return type: what globs are matched against. */
char *xr_name_short(const char *symbol);

/* Adds `glob` to an array of owned strings, or for "@FILE" each of the file's lines; a BOM, CRLF,
 * blank lines, surrounding space and # comments are dropped. False if the file cannot be used. */
bool xr_globs_add(GPtrArray *globs, const char *glob, GError **error);

/* A glob also matches the name that it equals, so "operator[]" needs no escapes. */
bool xr_glob_matches(const char *glob, const char *short_name);

/* Up to three of `names` that `glob` may have meant, as "a, b, c", or NULL. Free with g_free(). */
char *xr_name_suggest(const char *glob, const GPtrArray *names);

#endif
