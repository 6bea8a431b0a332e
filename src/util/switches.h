/* switches.h: lets a command-line flag that takes no value be given one, as in --compress=no.
 * GLib's parser alone would ignore the value, and switch the flag on. */
#ifndef XR_UTIL_SWITCHES_H
#define XR_UTIL_SWITCHES_H

#include <glib.h>
#include <stdbool.h>

/* The argument description of a flag that takes a value, but means on when it is given none. */
#define XR_OPTIONAL_SWITCH "[on|off]"

/* Call it before g_option_context_parse(). It removes from argv each such flag whose value means
 * off, and fails if a value means neither on nor off. */
bool xr_switches_resolve(GOptionContext *context, int *argc, char **argv, GError **error);

#endif
