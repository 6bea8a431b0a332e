#include "tracee/deleted_file.h"

#include "tracee/procfs.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAX_SEGMENTS = 64,
	MAX_COPY_BYTES = 256 << 20,
};

/* The worker of the process's parent opened the file in time, and is a child of our parent. */
static void add_files_of_siblings(GPtrArray *links, const char *path)
{
	g_autofree char *list = g_strdup_printf("/proc/%d/task/%d/children", getppid(), getppid());
	g_autofree char *deleted = g_strconcat(path, " (deleted)", NULL), *children = NULL;

	if (!g_file_get_contents(list, &children, NULL, NULL))
		return;
	for (char *rest = children, *pid; (pid = strsep(&rest, " ")) && *pid;) {
		g_autofree char *pattern = g_strdup_printf("/proc/%s/fd/*", pid);
		glob_t found = { 0 };

		glob(pattern, GLOB_NOSORT, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			g_autofree char *target = g_file_read_link(found.gl_pathv[i], NULL);

			if (g_strcmp0(target, deleted) == 0)
				g_ptr_array_add(links, g_strdup(found.gl_pathv[i]));
		}
		globfree(&found);
	}
}

GPtrArray *xr_deleted_file_links(uint32_t pid, const struct xr_module_entry *module,
				 const char *path)
{
	GPtrArray *links = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);
	const struct xr_mapping *code =
		mappings ? xr_mapping_at(mappings, module->bias + module->text_start) : NULL;

	/* This link takes CAP_CHECKPOINT_RESTORE. */
	if (code)
		g_ptr_array_add(links, g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
						       pid, code->start, code->end));
	add_files_of_siblings(links, path);
	return links;
}

/* For g_free(), or NULL. The sizes come from the process, which is not trusted. */
static void *read_memory(int memory_fd, uint64_t address, uint64_t size_bytes)
{
	void *bytes = size_bytes <= MAX_COPY_BYTES ? g_try_malloc(size_bytes) : NULL;

	if (bytes && pread(memory_fd, bytes, size_bytes, (off_t)address) != (ssize_t)size_bytes)
		g_clear_pointer(&bytes, g_free);
	return bytes;
}

/* The loader has added the bias to these addresses. */
static void undo_relocation(Elf64_Dyn *entries, size_t count, uint64_t bias)
{
	for (Elf64_Dyn *entry = entries; entry < entries + count; entry++)
		if ((entry->d_tag == DT_SYMTAB || entry->d_tag == DT_STRTAB ||
		     entry->d_tag == DT_HASH || entry->d_tag == DT_GNU_HASH) &&
		    entry->d_un.d_ptr >= bias)
			entry->d_un.d_ptr -= bias;
}

/* The first segment has the headers, the build id and the exported symbols, and the dynamic section
 * says where those are. */
static bool copy_segment(int memory_fd, uint64_t bias, const Elf64_Phdr *segment, int file_fd)
{
	bool is_first = segment->p_type == PT_LOAD && segment->p_offset == 0;

	if (!is_first && segment->p_type != PT_DYNAMIC)
		return true;

	g_autofree void *bytes = read_memory(memory_fd, bias + segment->p_vaddr, segment->p_filesz);

	if (bytes && !is_first)
		undo_relocation(bytes, segment->p_filesz / sizeof(Elf64_Dyn), bias);
	return bytes && pwrite(file_fd, bytes, segment->p_filesz, (off_t)segment->p_offset) ==
				(ssize_t)segment->p_filesz;
}

static bool copy_image(int memory_fd, uint64_t bias, int file_fd)
{
	g_autofree Elf64_Ehdr *header = read_memory(memory_fd, bias, sizeof(*header));

	if (!header || header->e_phnum > MAX_SEGMENTS)
		return false;

	g_autofree Elf64_Phdr *segments =
		read_memory(memory_fd, bias + header->e_phoff, header->e_phnum * sizeof(*segments));

	for (unsigned i = 0; segments && i < header->e_phnum; i++)
		if (!copy_segment(memory_fd, bias, &segments[i], file_fd))
			return false;
	/* Section headers are not loaded. */
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	return segments && pwrite(file_fd, header, sizeof(*header), 0) == sizeof(*header);
}

struct xr_binary *xr_deleted_file_rebuild(const struct xr_view *view,
					  const struct xr_module_entry *module)
{
	int memory_fd = module->loads & 1 ? xr_procfs_open_memory(view->pid, view->fd, NULL) : -1;

	if (memory_fd < 0)
		return NULL;

	int file_fd = memfd_create("deleted", MFD_CLOEXEC);
	g_autofree uint8_t *map =
		read_memory(memory_fd, module->bias + module->map_address, module->map_bytes);
	struct xr_binary *binary = NULL;

	if ((map || !module->map_bytes) && copy_image(memory_fd, module->bias, file_fd))
		xr_binary_open(file_fd, &binary);
	else if (file_fd >= 0)
		close(file_fd);
	close(memory_fd);
	if (binary && map)
		xr_binary_set_map(binary,
				  &(struct xr_map){ map, module->map_bytes, module->map_address });
	return binary;
}
