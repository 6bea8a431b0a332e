#include "tracee/executable.h"

#include "common/cpu.h"
#include "patcher/sled.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

struct executable {
	const char *interpreter; /* NULL if it is statically linked */
	bool has_map;
	bool has_sleds;
	bool calls_hooks;
};

/* Why the kernel would run the file in secure-execution mode for us, or NULL. */
static const char *find_privilege(const char *path)
{
	struct statvfs file_system;
	struct stat file;

	if (stat(path, &file) || statvfs(path, &file_system) || file_system.f_flag & ST_NOSUID ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return NULL;
	if (file.st_mode & S_ISUID && file.st_uid != getuid())
		return "is set-user-ID";
	if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid())
		return "is set-group-ID";
	if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		return "gains privileges from file capabilities";
	return NULL;
}

static void read_segments(Elf *elf, struct executable *executable)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(elf, &size);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_offset > size || header.p_filesz > size - header.p_offset)
			continue;

		const char *start = bytes + header.p_offset;

		if (header.p_type == PT_INTERP && memchr(start, '\0', header.p_filesz))
			executable->interpreter = start;
		if (header.p_type == PT_LOAD && header.p_flags & PF_X)
			executable->has_sleds |= xr_sled_is_in(start, header.p_filesz);
	}
}

static bool imports_hooks(Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);

		if (symbol.st_shndx == SHN_UNDEF && !g_strcmp0(name, "__cyg_profile_func_enter"))
			return true;
	}
	return false;
}

static void read_sections(Elf *elf, struct executable *executable)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (!g_strcmp0(elf_strptr(elf, names, header.sh_name), XR_MAP_SECTION))
			executable->has_map = true;
		if (header.sh_type == SHT_DYNSYM)
			executable->calls_hooks = imports_hooks(elf, section, &header);
	}
}

static const char *explain_elf(Elf *elf)
{
	struct executable executable = { 0 };

	if (gelf_getclass(elf) != ELFCLASS64)
		return "is a 32-bit program";
	read_segments(elf, &executable);
	read_sections(elf, &executable);
	if (!executable.interpreter)
		return "is statically linked, and so cannot load the library";
	if (strstr(executable.interpreter, "ld-musl"))
		return "is linked with musl, and the library needs glibc";
	if (executable.has_map || executable.calls_hooks)
		return "is built for tracing, but the library did not start in it. If the library "
		       "has not said why above, LD_DEBUG=files shows whether it is loaded";
	if (executable.has_sleds)
		return "has sleds, but the section " XR_MAP_SECTION " that lists them was removed; "
		       "link and strip it so that this is kept";
	return "needs sleds: it has none, and tracing started in no library or child of it. Build "
	       "it with "
	       "clang -fxray-instrument (and -fxray-instruction-threshold=1 for small functions "
	       "too), or with gcc " XR_GCC_FLAGS;
}

bool xr_executable_is_instrumented(const char *path)
{
	struct executable executable = { 0 };
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	read_sections(elf, &executable);
	elf_end(elf);
	close(fd);
	return executable.has_map || executable.calls_hooks;
}

char *xr_executable_explain_untraced(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);
	const char *privilege = path ? find_privilege(path) : NULL;
	g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, FALSE, NULL) : NULL;

	if (!path)
		return g_strdup_printf("%s has gone, so its file cannot show why", program);
	elf_version(EV_CURRENT);

	Elf *elf =
		file ? elf_memory(g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
		     : NULL;
	bool is_elf = elf_kind(elf) == ELF_K_ELF;
	const char *cause = "is a script, and the library started in no program that it ran; "
			    "record such a program directly to learn why";

	if (is_elf)
		cause = explain_elf(elf);
	else if (!file)
		cause = "cannot be read, and the library must read it to find its sleds";
	elf_end(elf);
	/* The kernel ignores the set-ID bits of a script, which has to be readable. */
	if (privilege && (is_elf || !file))
		return g_strdup_printf("%s %s, so the dynamic linker ignores LD_PRELOAD; trace a "
				       "plain copy of it, as the user that it should run as",
				       program, privilege);
	return g_strdup_printf("%s %s", program, cause);
}
