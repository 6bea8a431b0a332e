/* llvm_demangle.h: calls LLVM's demangler, which only has a C++ interface. See names.c. */
#ifndef XR_SYMBOLS_LLVM_DEMANGLE_H
#define XR_SYMBOLS_LLVM_DEMANGLE_H

#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

/* Whether demangling a C++ symbol would take too much stack, time or memory. A symbol can refer to
 * its own earlier parts, so 200 bytes can stand for a name of gigabytes. */
bool xr_llvm_symbol_is_too_large(const char *symbol);

/* The name of a C++ symbol that is not too large, for free(), or NULL if it is not valid. */
char *xr_llvm_demangle(const char *symbol, bool with_parameters);

G_END_DECLS

#endif
