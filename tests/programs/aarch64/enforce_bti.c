/* Linked into another test program, this has the processor check the branch targets of the
 * executable and of the library from the start of main() to the exit. Debian 12's start files have
 * no landing pads, so the dynamic linker never does. Link with --wrap=main, and with -z now, as the
 * lazy part of the PLT has none either. */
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
					 PROT_READ | PROT_EXEC | (int)(long)extra) == 0);
	}
	return 0;
}

UNTRACED static void relax(void)
{
	dl_iterate_phdr(protect, NULL);
}

/* The names are given, because this is compiled as C++ for a C++ program. */
int real_main(int count, char **arguments, char **environment) __asm__("__real_main");
int wrap_main(int count, char **arguments, char **environment) __asm__("__wrap_main");

UNTRACED int wrap_main(int count, char **arguments, char **environment)
{
	dl_iterate_phdr(protect, (void *)PROT_BTI);
	REQUIRE(atexit(relax) == 0);
	return real_main(count, arguments, environment);
}
