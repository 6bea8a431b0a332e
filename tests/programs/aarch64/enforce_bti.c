/* Linked into another test program, this has the processor check the branch targets of the
 * executable and of the library between their constructors and their destructors. Debian 12's start
 * files have no landing pads, so the dynamic linker never does. Link with -z now, as the lazy part
 * of the PLT has none either. */
#include "../program.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

UNTRACED static int protect(struct dl_phdr_info *object, size_t size, void *extra)
{
	(void)size;
	if (*object->dlpi_name && !strstr(object->dlpi_name, "libxraypreload"))
		return 0;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + header->p_vaddr;
		uintptr_t skew = start % (uintptr_t)getpagesize();

		if (header->p_type == PT_LOAD && header->p_flags & PF_X)
			REQUIRE(mprotect((void *)(start - skew), header->p_memsz + skew,
					 PROT_READ | PROT_EXEC | *(int *)extra) == 0);
	}
	return 0;
}

UNTRACED static void relax(void)
{
	dl_iterate_phdr(protect, &(int){ 0 });
}

UNTRACED __attribute__((constructor)) static void enforce(void)
{
	dl_iterate_phdr(protect, &(int){ PROT_BTI });
	REQUIRE(atexit(relax) == 0);
}
