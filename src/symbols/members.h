/* members.h: names the part of a global variable that lies at an offset, by its DWARF type. */
#ifndef XR_SYMBOLS_MEMBERS_H
#define XR_SYMBOLS_MEMBERS_H

#include <elfutils/libdw.h>
#include <stdint.h>

/* What follows the variable's name in the source code, as in ".shards[3].lock", for g_free(). NULL
 * if no variable starts at `address`. It stops at a union, such as pthread_mutex_t, and leaves out
 * the members that a standard library names for itself, such as _M_mutex. */
char *xr_member_path(Dwarf *dwarf, uint64_t address, uint64_t offset);

#endif
