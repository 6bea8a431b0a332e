#include "preload/loader/namespaces.h"

#include <dlfcn.h>
#include <string.h>

#if __GLIBC_PREREQ(2, 35)

static void list_one(const struct link_map *map,
		     void (*add)(const struct xr_image *image, const struct link_map *handle))
{
	struct dl_find_object found;

	/* The dynamic linker is loaded once, and has a stand-in in each other namespace. */
	if (!map->l_ld || _dl_find_object(map->l_ld, &found) != 0)
		return;

	const Elf64_Ehdr *file = found.dlfo_map_start;

	if (found.dlfo_link_map == map && memcmp(file->e_ident, ELFMAG, SELFMAG) == 0)
		add(&(struct xr_image){ map->l_addr,
					(const Elf64_Phdr *)((const char *)file + file->e_phoff),
					file->e_phnum, map->l_name },
		    map);
}

void xr_namespaces_list(const struct xr_image *executable,
			void (*add)(const struct xr_image *image, const struct link_map *handle))
{
	/* Not the symbol _r_debug, of which the executable may have a stale copy. */
	const struct r_debug_extended *space = (void *)xr_image_dynamic_value(executable, DT_DEBUG);

	if (!space || space->base.r_version < 2)
		return;
	while ((space = space->r_next)) {
		for (const struct link_map *map = space->base.r_map; map; map = map->l_next)
			list_one(map, add);
	}
}

#else

void xr_namespaces_list(const struct xr_image *executable,
			void (*add)(const struct xr_image *image, const struct link_map *handle))
{
	(void)executable;
	(void)add;
}

#endif
