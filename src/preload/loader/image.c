#include "preload/loader/image.h"

#include "patcher/sled.h"
#include "preload/event/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	SECTIONS_AT_ONCE = 64,
	SEARCH_WINDOWS = 16,
	SEARCH_WINDOW_BYTES = 64 << 10,
};

size_t xr_image_span(const struct xr_image *image, uintptr_t *start)
{
	uintptr_t end = 0;

	*start = 0;
	for (size_t i = 0; i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];

		if (header->p_type != PT_LOAD)
			continue;
		if (!end)
			*start = image->bias + header->p_vaddr;
		end = image->bias + header->p_vaddr + header->p_memsz;
	}
	return end - *start;
}

/* `address` is a link-time address. */
static bool is_readable(const struct xr_image *image, uint64_t address, uint64_t size)
{
	for (size_t i = 0; i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];
		uint64_t offset = address - header->p_vaddr;

		if (header->p_type == PT_LOAD && header->p_flags & PF_R &&
		    offset < header->p_memsz && size <= header->p_memsz - offset)
			return true;
	}
	return false;
}

static const Elf64_Dyn *dynamic_section(const struct xr_image *image)
{
	static const Elf64_Dyn empty = { DT_NULL, { 0 } };

	for (size_t i = 0; i < image->header_count; i++) {
		if (image->headers[i].p_type == PT_DYNAMIC)
			return (const Elf64_Dyn *)(image->bias + image->headers[i].p_vaddr);
	}
	return &empty;
}

uint64_t xr_image_dynamic_value(const struct xr_image *image, Elf64_Sxword tag)
{
	const Elf64_Dyn *entry = dynamic_section(image);

	while (entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The dynamic linker relocates these entries in place, except where it cannot write. */
static const void *dynamic_pointer(const struct xr_image *image, Elf64_Sxword tag)
{
	uint64_t address = xr_image_dynamic_value(image, tag);

	return (const void *)(!address || is_readable(image, address - image->bias, 1)
				      ? address
				      : address + image->bias);
}

bool xr_image_needs(const struct xr_image *image, const char *library)
{
	const char *names = dynamic_pointer(image, DT_STRTAB);

	for (const Elf64_Dyn *entry = dynamic_section(image); names && entry->d_tag != DT_NULL;
	     entry++) {
		if (entry->d_tag == DT_NEEDED &&
		    strcmp(basename(names + entry->d_un.d_val), library) == 0)
			return true;
	}
	return false;
}

/* Moves the walk to its next table of relocations. Returns false after the last. */
static bool next_table(const struct xr_image *image, struct xr_import_walk *walk)
{
	bool is_plt = walk->tables_begun == 0;

	if (walk->tables_begun++ == 2)
		return false;
	walk->symbols = dynamic_pointer(image, DT_SYMTAB);
	walk->names = dynamic_pointer(image, DT_STRTAB);
	walk->next = walk->end = dynamic_pointer(image, is_plt ? DT_JMPREL : DT_RELA);
	if (!walk->symbols || !walk->names || !walk->next)
		return true;
	walk->end += xr_image_dynamic_value(image, is_plt ? DT_PLTRELSZ : DT_RELASZ) /
		     sizeof(Elf64_Rela);
	/* The relative relocations come first. They are most of the table, and name no symbol. */
	walk->next += is_plt ? 0 : xr_image_dynamic_value(image, DT_RELACOUNT);
	return true;
}

bool xr_image_next_import(const struct xr_image *image, struct xr_import_walk *walk)
{
	do {
		while (walk->next < walk->end) {
			const Elf64_Sym *symbol = &walk->symbols[ELF64_R_SYM(walk->next->r_info)];

			walk->relocation = walk->next++;
			walk->name = walk->names + symbol->st_name;
			if (symbol->st_name && symbol->st_shndx == SHN_UNDEF)
				return true;
		}
	} while (next_table(image, walk));
	return false;
}

bool xr_image_imports(const struct xr_image *image, const char *name)
{
	struct xr_import_walk walk = { 0 };

	while (xr_image_next_import(image, &walk)) {
		if (strcmp(walk.name, name) == 0)
			return true;
	}
	return false;
}

bool xr_image_has_constructors(const struct xr_image *image)
{
	size_t count = xr_image_dynamic_value(image, DT_INIT_ARRAYSZ) / sizeof(void *);

	if (xr_image_imports(image, "__gmon_start__"))
		return count > 1;
	return count || xr_image_dynamic_value(image, DT_INIT);
}

/* Sets the range of indexes in the dynamic symbol table where `name` is, if it is defined. */
static void find_candidates(const struct xr_image *image, const char *name, uint32_t *first,
			    uint32_t *end)
{
	const struct {
		uint32_t bucket_count, first_hashed, filter_words, filter_shift;
		uint64_t filter[];
	} *gnu = dynamic_pointer(image, DT_GNU_HASH);
	const uint32_t *old = dynamic_pointer(image, DT_HASH);
	uint32_t hash = 5381;

	*first = 0;
	*end = !gnu && old ? old[1] : 0; /* that word counts the symbols */
	if (!gnu || !gnu->bucket_count)
		return;
	while (*name)
		hash = hash * 33 + (uint8_t)*name++;

	const uint32_t *buckets = (const uint32_t *)(gnu->filter + gnu->filter_words);
	const uint32_t *hashes = buckets + gnu->bucket_count;

	*first = *end = buckets[hash % gnu->bucket_count];
	/* The low bit marks a bucket's last symbol. */
	while (*first && !(hashes[(*end)++ - gnu->first_hashed] & 1))
		;
}

uintptr_t xr_image_symbol(const struct xr_image *image, const char *name)
{
	const Elf64_Sym *symbols = dynamic_pointer(image, DT_SYMTAB);
	const char *names = dynamic_pointer(image, DT_STRTAB);
	uint32_t i, end;

	for (find_candidates(image, name, &i, &end); symbols && names && i < end; i++) {
		if (symbols[i].st_shndx != SHN_UNDEF &&
		    strcmp(names + symbols[i].st_name, name) == 0)
			return image->bias + symbols[i].st_value;
	}
	return 0;
}

void *xr_vdso_function(const char *name)
{
	uintptr_t base = getauxval(AT_SYSINFO_EHDR), linked_at;
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)base;

	if (!file)
		return NULL;

	struct xr_image image = { 0, (const Elf64_Phdr *)(base + file->e_phoff), file->e_phnum,
				  "" };

	/* Linux links it at 0, but gVisor does not. */
	xr_image_span(&image, &linked_at);
	image.bias = base - linked_at;
	return (void *)xr_image_symbol(&image, name);
}

static bool read_at(long fd, void *bytes, size_t size, uint64_t offset)
{
	return xr_sys(pread64, fd, bytes, size, offset) == (long)size;
}

static bool is_file_of(const struct xr_image *image, long fd, Elf64_Ehdr *file)
{
	Elf64_Phdr headers[32];
	size_t size = image->header_count * sizeof(*headers);

	size = size < sizeof(headers) ? size : sizeof(headers);
	return read_at(fd, file, sizeof(*file), 0) && file->e_phnum == image->header_count &&
	       read_at(fd, headers, size, file->e_phoff) &&
	       memcmp(headers, image->headers, size) == 0;
}

static long open_as(const struct xr_image *image, const char *path, Elf64_Ehdr *file)
{
	long fd = xr_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || is_file_of(image, fd, file))
		return fd;
	xr_sys(close, fd);
	return -ESTALE;
}

static long open_file(const struct xr_image *image, Elf64_Ehdr *file)
{
	long fd = open_as(image, *image->name ? image->name : "/proc/self/exe", file);

	/* When the program was started through ld.so, that is what /proc/self/exe names. */
	if (fd < 0 && !*image->name)
		fd = open_as(image, (const char *)getauxval(AT_EXECFN), file);
	return fd;
}

static bool could_be_map(const struct xr_image *image, const Elf64_Shdr *section)
{
	return section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_ALLOC &&
	       !(section->sh_flags & SHF_EXECINSTR) && section->sh_size % XR_MAP_ENTRY_BYTES == 0 &&
	       is_readable(image, section->sh_addr, section->sh_size);
}

static bool is_named(long fd, const Elf64_Shdr *names, const Elf64_Shdr *section, const char *name)
{
	char found[32];
	size_t size = strlen(name) + 1;

	return read_at(fd, found, size, names->sh_offset + section->sh_name) &&
	       memcmp(found, name, size) == 0;
}

/* No program header names the map, so this takes the section headers, which strip keeps. Returns
 * false if the file may have had a map and lost it: it has no section headers, or was linked by
 * gold, whose --gc-sections drops the map unless LLVM's runtime refers to it. */
static bool find_map(const struct xr_image *image, long fd, const Elf64_Ehdr *file,
		     struct xr_map *map)
{
	Elf64_Shdr sections[SECTIONS_AT_ONCE];
	Elf64_Shdr names = { 0 };
	bool is_from_gold = false;

	if (!file->e_shnum || file->e_shentsize != sizeof(names) ||
	    !read_at(fd, &names, sizeof(names), file->e_shoff + file->e_shstrndx * sizeof(names)))
		return false;
	for (size_t i = 0; i < file->e_shnum; i++) {
		const Elf64_Shdr *section = &sections[i % SECTIONS_AT_ONCE];
		size_t left = (file->e_shnum - i) * sizeof(*section);

		if (section == sections &&
		    !read_at(fd, sections, left < sizeof(sections) ? left : sizeof(sections),
			     file->e_shoff + i * sizeof(*section)))
			return false;
		if (could_be_map(image, section) && is_named(fd, &names, section, XR_MAP_SECTION)) {
			*map = (struct xr_map){ (const uint8_t *)(image->bias + section->sh_addr),
						section->sh_size, section->sh_addr };
			return true;
		}
		if (section->sh_type == SHT_NOTE && !(section->sh_flags & SHF_ALLOC))
			is_from_gold |= is_named(fd, &names, section, ".note.gnu.gold-version");
	}
	return !is_from_gold;
}

/* Searches at most a megabyte of a segment, spread evenly, since most such files have no sleds. */
static bool has_sleds(const struct xr_image *image)
{
	for (size_t i = 0; i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];
		const char *code = (const char *)(image->bias + header->p_vaddr);
		size_t step = MAX(header->p_filesz / SEARCH_WINDOWS, SEARCH_WINDOW_BYTES);

		if (header->p_type != PT_LOAD || ~header->p_flags & (PF_R | PF_X))
			continue;
		for (size_t at = 0; at < header->p_filesz; at += step) {
			if (xr_sled_is_in(code + at, MIN(SEARCH_WINDOW_BYTES + XR_SLED_MAX_BYTES,
							 header->p_filesz - at)))
				return true;
		}
	}
	return false;
}

static void read_build_id(const struct xr_image *image, const Elf64_Phdr *header,
			  struct xr_module_entry *module)
{
	const uint8_t *notes = (const uint8_t *)(image->bias + header->p_vaddr);
	uint64_t pad = header->p_align == 8 ? 7 : 3;

	for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= header->p_memsz;) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
		uint64_t value_at = (at + sizeof(*note) + note->n_namesz + pad) & ~pad;

		at = (value_at + note->n_descsz + pad) & ~pad;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= XR_BUILD_ID_BYTES &&
		    at <= header->p_memsz && note->n_namesz == 4 &&
		    memcmp(note + 1, "GNU", 4) == 0) {
			memcpy(module->build_id, notes + value_at, note->n_descsz);
			module->build_id_bytes = note->n_descsz;
		}
	}
}

static bool is_code(const Elf64_Phdr *header)
{
	return header->p_type == PT_LOAD && header->p_flags & PF_X;
}

/* The text runs from the first executable segment to the last. It leaves out those that are too far
 * from the largest: every sled must reach the island, and a hooked module has an id for each byte.
 */
static void find_text(const struct xr_image *image, struct xr_module_entry *module)
{
	const Elf64_Phdr *end = image->headers + image->header_count, *largest = NULL;
	uint64_t reach = module->flags & XR_MODULE_HOOKED ? 32 << 20 : 512 << 20;

	for (const Elf64_Phdr *header = image->headers; header < end; header++)
		if (is_code(header) && (!largest || header->p_memsz > largest->p_memsz))
			largest = header;
	/* The headers are in the order of their addresses. */
	for (const Elf64_Phdr *header = image->headers; largest && header < end; header++) {
		if (!is_code(header) || header->p_vaddr + reach < largest->p_vaddr ||
		    header->p_vaddr + header->p_memsz > largest->p_vaddr + largest->p_memsz + reach)
			continue;
		if (!module->text_end)
			module->text_start = header->p_vaddr;
		module->text_end = header->p_vaddr + header->p_memsz;
	}
}

static void describe(const struct xr_image *image, long fd, struct xr_module_entry *module)
{
	struct stat status = { 0 };
	char link[48];

	find_text(image, module);
	for (size_t i = 0; i < image->header_count; i++) {
		const Elf64_Phdr *header = &image->headers[i];

		if (header->p_type == PT_NOTE &&
		    is_readable(image, header->p_vaddr, header->p_memsz))
			read_build_id(image, header, module);
	}
	xr_sys(fstat, fd, &status);
	module->device = status.st_dev;
	module->inode = status.st_ino;
	module->modified_ns =
		(uint64_t)status.st_mtim.tv_sec * XR_NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
	module->bias = image->bias;
	module->flags |= *image->name ? 0 : XR_MODULE_EXECUTABLE;

	snprintf(link, sizeof(link), "/proc/self/fd/%ld", fd);

	long length = xr_sys_readlink(link, module->path, PATH_MAX - 1);

	if (length > 0)
		module->path[length] = '\0';
	else
		snprintf(module->path, PATH_MAX, "%s",
			 *image->name ? image->name : (const char *)getauxval(AT_EXECFN));
}

int xr_image_inspect(const struct xr_image *image, struct xr_map *map,
		     struct xr_module_entry *module)
{
	Elf64_Ehdr file = { 0 };

	*map = (struct xr_map){ 0 };
	*module = (struct xr_module_entry){ 0 };

	long fd = open_file(image, &file);

	if (fd < 0)
		return (int)fd;

	bool has_lost_map = !find_map(image, fd, &file, map) && has_sleds(image);

	if (!map->size_bytes && xr_image_imports(image, XR_ENTRY_HOOK))
		module->flags = XR_MODULE_HOOKED;
	if (map->size_bytes || module->flags || has_lost_map)
		describe(image, fd, module);
	xr_sys(close, fd);
	return has_lost_map ? -ENODATA : 0;
}
