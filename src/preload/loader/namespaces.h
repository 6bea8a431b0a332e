/* namespaces.h: lists the objects that dlmopen() has loaded into other namespaces, which
 * dl_iterate_phdr() leaves out. It reads the dynamic linker's lists for debuggers, which cover
 * them from glibc 2.35 on. */
#ifndef XR_PRELOAD_LOADER_NAMESPACES_H
#define XR_PRELOAD_LOADER_NAMESPACES_H

#include "preload/loader/image.h"

/* Call it from a callback of dl_iterate_phdr(), whose lock keeps the lists as they are. It leaves
 * out an object that is still being loaded. */
void xr_namespaces_list(const struct xr_image *executable,
			void (*add)(const struct xr_image *image, const struct link_map *handle));

#endif
