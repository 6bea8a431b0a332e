/* image.h: what the library needs to know of a loaded ELF object, found with <elf.h> alone: libelf
 * would enter the program's symbol scope, and bring zlib with it. Not for the event path. */
#ifndef XR_PRELOAD_LOADER_IMAGE_H
#define XR_PRELOAD_LOADER_IMAGE_H

#include "common/segment.h"
#include "patcher/map.h"

#include <link.h>
#include <stdbool.h>

/* What code built with -finstrument-functions calls. */
#define XR_ENTRY_HOOK "__cyg_profile_func_enter"
#define XR_EXIT_HOOK "__cyg_profile_func_exit"

/* As the dynamic linker lists it. */
struct xr_image {
	uintptr_t bias;
	const Elf64_Phdr *headers;
	size_t header_count;
	const char *name; /* "" for the executable */
};

/* The size of the address range that the image takes, and its start. */
size_t xr_image_span(const struct xr_image *image, uintptr_t *start);

/* Finds the image's file and its map, whose size is 0 if there is none. If the image has sleds or
 * calls hooks, fills in what `module` says of the file, which takes up to PATH_MAX bytes of path.
 * Returns 0, or -errno if the file cannot be read, -ESTALE if it is not the one that was loaded, or
 * -ENODATA, with the path filled in, if it has sleds but has lost its map. */
int xr_image_inspect(const struct xr_image *image, struct xr_map *map,
		     struct xr_module_entry *module);

/* The value of an entry of its dynamic section, or 0 if it has none with that tag. */
uint64_t xr_image_dynamic_value(const struct xr_image *image, Elf64_Sxword tag);

/* The address of a symbol that the image defines and exports, or 0. */
uintptr_t xr_image_symbol(const struct xr_image *image, const char *name);

bool xr_image_imports(const struct xr_image *image, const char *name);

/* Whether it has constructors other than the one that the compiler's start files add. */
bool xr_image_has_constructors(const struct xr_image *image);

/* Whether it was linked with the library of that name. */
bool xr_image_needs(const struct xr_image *image, const char *library);

/* A walk over the relocations that name a symbol of another object. It starts as all zeroes. */
struct xr_import_walk {
	const Elf64_Rela *relocation;
	const char *name;

	const Elf64_Rela *next, *end;
	const Elf64_Sym *symbols;
	const char *names;
	int tables_begun;
};

/* Sets the walk's first two fields. Returns false at the end. */
bool xr_image_next_import(const struct xr_image *image, struct xr_import_walk *walk);

/* The address of a function in the kernel's vDSO, or NULL. */
void *xr_vdso_function(const char *name);

#endif
