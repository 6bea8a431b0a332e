/* attr_list.h: a file that says which functions get sleds, in the format that clang reads with
 * -fxray-attr-list and that `xrayctl report --write-attr-list` writes:
 *
 *	[always]
 *	fun:handle_*
 *	fun:parse=arg1
 *	[never]
 *	fun:*
 *
 * Each pattern is a glob on the function's symbol, which for C++ is the mangled name. */
#ifndef XR_GCC_SLEDS_ATTR_LIST_H
#define XR_GCC_SLEDS_ATTR_LIST_H

#include <glib.h>

/* Where several rules match a function, the highest value wins. */
enum xr_attr {
	XR_ATTR_UNLISTED,
	XR_ATTR_NEVER,
	XR_ATTR_ALWAYS,
	XR_ATTR_ALWAYS_WITH_ARGUMENT, /* its entry also records its first argument */
};

/* Returns an empty list, which the caller frees with g_array_unref(). */
GArray *xr_attr_list_new(void);

/* Adds a file's rules to the list. Returns 0, or -errno with a message. */
int xr_attr_list_read(GArray *list, const char *path, GError **error);

/* A rule for "f" also applies to the copies that GCC makes of f, such as "f.constprop.0". */
enum xr_attr xr_attr_list_find(const GArray *list, const char *symbol);

#endif
