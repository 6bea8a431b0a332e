#include "tracee/attach/program.h"

#include "common/cpu.h"
#include "common/install.h"
#include "common/segment.h"
#include "patcher/map.h"
#include "tracee/attach/request.h"
#include "tracee/attach/unwinder.h"
#include "tracee/procfs.h"
#include "tracee/refusal.h"
#include "util/errors.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opens a module's file as the process sees it, which may be in another mount namespace. A library
 * that has been deleted, as by an upgrade, is read from the process's memory. */
static int find_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
		     char **path, Elf **elf)
{
	const struct xr_program *program = *user;
	const struct xr_mapping *mapping = xr_mapping_at(program->mappings, base);
	g_autofree char *root = xr_procfs_path(program->pid, "root");
	g_autofree char *in_root = g_strconcat(root, name, NULL);
	g_autofree char *running = xr_procfs_path(program->pid, "exe");
	/* The last is taken with any inode number, since some file systems show two for a file. */
	const char *paths[] = { in_root, name, running, in_root };
	struct stat status;

	for (size_t i = 0; mapping && *name == '/' && i < G_N_ELEMENTS(paths); i++) {
		if (stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) &&
		    (status.st_ino == mapping->inode || i + 1 == G_N_ELEMENTS(paths)))
			return open(paths[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	return dwfl_linux_proc_find_elf(module, user, name, base, path, elf);
}

/* A mapped file without code is data, which is no use to us and may be huge. */
static bool has_code(const struct xr_program *program, Dwfl_Module *module)
{
	Dwarf_Addr start, end;

	dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
	for (guint i = 0; i < program->mappings->len; i++) {
		const struct xr_mapping *mapping =
			&g_array_index(program->mappings, struct xr_mapping, i);

		if (mapping->is_executable && mapping->start >= start && mapping->start < end)
			return true;
	}
	return false;
}

static int read_unwind_table(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr start,
			     void *program)
{
	(void)user;
	(void)name;
	if (has_code(program, module))
		dwfl_module_eh_cfi(module, &start);
	return DWARF_CB_OK;
}

/* The id of a thread whose files in /proc work, which those of an exited main thread do not. */
static pid_t live_thread(uint32_t pid)
{
	g_autofree char *path = xr_procfs_path(pid, ".");
	g_autofree char *folder = g_path_get_dirname(path);

	return (pid_t)strtol(strrchr(folder, '/') + 1, NULL, 10);
}

static int set_user_data(Dwfl_Module *module G_GNUC_UNUSED, void **user,
			 const char *name G_GNUC_UNUSED, Dwarf_Addr start G_GNUC_UNUSED,
			 void *program)
{
	*user = program;
	return DWARF_CB_OK;
}

static int list_modules(struct xr_program *program)
{
	GArray *mappings = xr_procfs_mappings(program->pid);

	if (!mappings)
		return -ESRCH;
	g_clear_pointer(&program->mappings, g_array_unref);
	program->mappings = mappings;
	dwfl_report_begin(program->dwfl);

	int failed = dwfl_linux_proc_report(program->dwfl, live_thread(program->pid));

	if (dwfl_report_end(program->dwfl, NULL, NULL) || failed)
		return -ESRCH;
	dwfl_getmodules(program->dwfl, set_user_data, program, 0);
	return 0;
}

int xr_program_refresh(struct xr_program *program)
{
	int result = list_modules(program);

	if (result)
		return result;
	dwfl_getmodules(program->dwfl, read_unwind_table, program, 0);
	/* libdw makes a new module of one whose file has been deleted meanwhile. */
	if (program->libc) {
		program->libc = dwfl_addrmodule(program->dwfl, program->imports.dlopen);
		program->loader = dwfl_addrmodule(program->dwfl, program->imports.loader_lock);
		return program->libc && program->loader ? 0 : -ESRCH;
	}
	return 0;
}

/* A symbol that the module defines, under any version. Its start is 0 if there is none. The start
 * of a thread-local variable means something only beside another of the same module. */
static struct xr_range find_symbol(Dwfl_Module *module, const char *wanted)
{
	size_t length = strlen(wanted);

	for (int i = module ? dwfl_module_getsymtab(module) : 0; --i > 0;) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (name && symbol.st_shndx != SHN_UNDEF && strncmp(name, wanted, length) == 0 &&
		    (!name[length] || name[length] == '@'))
			return (struct xr_range){ address, symbol.st_size };
	}
	return (struct xr_range){ 0 };
}

static Elf_Scn *find_section(Dwfl_Module *module, const char *name, GElf_Shdr *header)
{
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	Elf_Scn *section = NULL;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) &&
		    g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
			break;
	}
	return section;
}

enum dynamic_symbol {
	ABSENT,
	IMPORTED,
	EXPORTED
};

static enum dynamic_symbol find_dynamic_symbol(Dwfl_Module *module, const char *name)
{
	GElf_Shdr header;
	GElf_Addr bias;
	GElf_Sym symbol;
	Elf_Data *symbols = elf_getdata(find_section(module, ".dynsym", &header), NULL);
	Elf *elf = dwfl_module_getelf(module, &bias);

	/* A module that is read from memory has no sections, and only its dynamic symbols. */
	if (!symbols)
		return find_symbol(module, name).start ? EXPORTED : ABSENT;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
			return symbol.st_shndx == SHN_UNDEF ? IMPORTED : EXPORTED;
	}
	return ABSENT;
}

struct survey {
	struct xr_program *program;
	const char *executable_path;
	bool has_sleds;
	bool has_musl;
};

static int survey_module(Dwfl_Module *module, void **user, const char *path, Dwarf_Addr start,
			 void *pointer)
{
	struct survey *survey = pointer;
	struct xr_program *program = survey->program;
	const char *name = basename(path);
	GElf_Shdr header;

	(void)user;
	(void)start;
	if (!has_code(program, module))
		return DWARF_CB_OK;
	if (g_strcmp0(path, survey->executable_path) == 0)
		program->executable = module;
	survey->has_sleds |= find_section(module, XR_MAP_SECTION, &header) != NULL ||
			     find_dynamic_symbol(module, "__cyg_profile_func_enter") == IMPORTED;
	survey->has_musl |= g_str_has_prefix(name, "ld-musl") || strcmp(name, "libc.so") == 0;
	program->has_library |= g_str_has_prefix(name, XR_LIBRARY);
	/* A second libc, from dlmopen, has a lower address than the program's. */
	if (g_str_has_prefix(name, "libc.so.6") || g_str_has_prefix(name, "libc-2."))
		program->libc = module;
	else if (g_str_has_prefix(name, "ld-linux") || g_str_has_prefix(name, "ld-2."))
		program->loader = module;
	else if (!program->allocator && find_dynamic_symbol(module, "malloc") == EXPORTED)
		program->allocator = module;
	return DWARF_CB_OK;
}

static bool is_recursive_mutex(const pthread_mutex_t *mutex)
{
	return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP &&
	       (unsigned)mutex->__data.__lock <= 2 && !mutex->__data.__list.__next;
}

/* glibc does not export _dl_load_lock. It is the first of two or three recursive mutexes that
 * follow one another in _rtld_global, where no others do. The next is _dl_load_write_lock. */
static uint64_t find_loader_lock(const struct xr_program *program)
{
	struct xr_range global = find_symbol(program->loader, "_rtld_global");
	pthread_mutex_t pair[2];

	for (uint64_t at = global.start; xr_range_holds(global, at + sizeof(pair)); at += 8) {
		if (pread(program->memory_fd, pair, sizeof(pair), (off_t)at) != sizeof(pair))
			break;
		if (is_recursive_mutex(&pair[0]) && is_recursive_mutex(&pair[1]))
			return at;
	}
	return 0;
}

bool xr_program_is_loading(const struct xr_program *program)
{
	pthread_mutex_t pair[2];

	return pread(program->memory_fd, pair, sizeof(pair), (off_t)program->imports.loader_lock) ==
		       sizeof(pair) &&
	       (pair[0].__data.__lock || pair[1].__data.__lock);
}

static bool find_imports(struct xr_program *program)
{
	Dwfl_Module *libc = program->libc;
	uint64_t dlerror_state = find_symbol(libc, "__libc_dlerror_result").start;
	uint64_t errno_state = find_symbol(libc, "errno").start;
	const struct xr_stub_imports found = {
		find_symbol(libc, "__errno_location").start,
		find_symbol(libc, "pthread_mutex_timedlock").start,
		find_symbol(libc, "pthread_mutex_unlock").start,
		find_symbol(libc, "dlopen").start,
		find_symbol(libc, "dlsym").start,
		find_symbol(libc, "dlerror").start,
		dlerror_state - errno_state,
		find_loader_lock(program),
	};

	program->imports = found;
	program->libc_lock_wait = find_symbol(libc, "__lll_lock_wait_private");
	return found.errno_location && found.timedlock && found.unlock && found.dlopen &&
	       found.dlsym && found.dlerror && dlerror_state && errno_state && found.loader_lock &&
	       program->libc_lock_wait.start;
}

/* The stub goes in the unused end of the last page of a module's code. Returns 0 if that is full.
 */
static uint64_t find_padding(const struct xr_program *program, Dwfl_Module *module)
{
	GElf_Addr bias;
	GElf_Phdr segment;
	Elf *elf = dwfl_module_getelf(module, &bias);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t end = bias + segment.p_vaddr + segment.p_memsz;
		const struct xr_mapping *mapping = xr_mapping_at(program->mappings, end);

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && mapping &&
		    mapping->is_executable && -end % XR_PAGE_BYTES >= xr_stub_bytes)
			return end + -end % XR_PAGE_BYTES - xr_stub_bytes;
	}
	return 0;
}

/* An allocator that is linked into the executable can be told from the rest only by its names. */
static void find_allocator_code(struct xr_program *program)
{
	g_autoptr(GRegex) names = g_regex_new(
		"alloc|memalign|arena|^(je|tc|mi|_mi|rp)_|(^|_)c?free|^_Z(nw|na|dl|da)|SpinLock", 0,
		0, NULL);
	Dwfl_Module *module = program->allocator;
	GElf_Addr start, end;
	GElf_Shdr header;
	GElf_Sym symbol;

	program->knows_allocator_code =
		module != program->executable || find_section(module, ".symtab", &header);
	if (module != program->executable) {
		dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
		g_array_append_val(program->allocator_code,
				   ((struct xr_range){ start, end - start }));
		return;
	}
	for (int i = dwfl_module_getsymtab(module); --i > 0;) {
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && g_str_is_ascii(name) &&
		    g_regex_match(names, name, 0, NULL))
			g_array_append_val(program->allocator_code,
					   ((struct xr_range){ start, symbol.st_size }));
	}
}

static bool is_for_our_processor(Dwfl_Module *module)
{
	GElf_Addr bias;
	GElf_Ehdr header;

	return gelf_getehdr(dwfl_module_getelf(module, &bias), &header) &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == xr_cpu_elf_machine;
}

static bool is_privileged(uint32_t pid)
{
	g_autofree char *path = xr_procfs_path(pid, "auxv");
	g_autofree Elf64_auxv_t *entries = NULL;
	size_t size = 0;

	g_file_get_contents(path, (char **)&entries, &size, NULL);
	for (size_t i = 0; i < size / sizeof(*entries); i++) {
		if (entries[i].a_type == AT_SECURE)
			return entries[i].a_un.a_val;
	}
	return false;
}

static int check_modules(struct xr_program *program, GError **error)
{
	g_autofree char *link = xr_procfs_path(program->pid, "exe");
	g_autofree char *path = g_file_read_link(link, NULL);
	struct survey survey = { program, path, false, false };

	dwfl_getmodules(program->dwfl, survey_module, &survey, 0);
	if (!survey.has_sleds)
		return xr_fail(error, ENODATA,
			       "it has no sleds; build it with clang -fxray-instrument, or with "
			       "gcc " XR_GCC_FLAGS);
	if (survey.has_musl && !program->libc)
		return xr_fail(error, ENOEXEC, "it uses musl; build it against glibc");
	if (!program->libc || !program->loader)
		return xr_fail(error, ENOEXEC,
			       "it is statically linked, or is not a glibc program; link it "
			       "dynamically with glibc");
	if (!is_for_our_processor(program->libc))
		return xr_fail(error, ENOEXEC, "it is not a 64-bit program for this processor");
	if (is_privileged(program->pid))
		return xr_fail(error, EPERM,
			       "it is set-user-ID, set-group-ID or has file capabilities, and the "
			       "library traces no such program; run a copy without those");
	if (!find_imports(program))
		return xr_fail(error, ENOEXEC,
			       "its glibc is older than 2.34, or is not as we know "
			       "it; " XR_PRELOAD_INSTEAD);

	Dwfl_Module *never_unloaded[] = { program->loader, program->libc, program->executable };

	for (size_t i = 0; i < G_N_ELEMENTS(never_unloaded) && !program->stub_address; i++)
		program->stub_address = find_padding(program, never_unloaded[i]);
	if (!program->stub_address)
		return xr_fail(error, ENOSPC,
			       "its code has no %u spare bytes for ours; " XR_PRELOAD_INSTEAD,
			       xr_stub_bytes);
	if (program->allocator)
		find_allocator_code(program);
	return 0;
}

/* Unwind tables are in the file itself, and a search could wait for a debuginfod server. */
static int find_no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **user G_GNUC_UNUSED,
			      const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
			      const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
			      GElf_Word crc G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
	return -1;
}

int xr_program_open(struct xr_program *program, uint32_t pid, GError **error)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_file,
						  .find_debuginfo = find_no_debug_file };
	g_autofree char *memory = xr_procfs_path(pid, "mem");

	*program = (struct xr_program){
		.pid = pid,
		.dwfl = dwfl_begin(&callbacks),
		.allocator_code = g_array_new(FALSE, FALSE, sizeof(struct xr_range)),
	};
	/* First, so that an exec cannot make what we learn afterwards wrong without our knowing. */
	program->memory_fd = open(memory, O_RDWR | O_CLOEXEC);
	if (program->memory_fd < 0 && (errno == EACCES || errno == EPERM)) {
		g_autofree char *cause = xr_refusal_explain(pid);

		return xr_fail(error, EACCES, "the kernel refuses access: %s", cause);
	}
	if (program->memory_fd < 0 || list_modules(program))
		return xr_fail(error, ESRCH, "it has ended, or is a kernel thread");
	/* Before any module is read: one that is read from memory would otherwise stop the process.
	 */
	if (xr_unwinder_open(program->dwfl, &program->memory_fd, live_thread(pid)) ||
	    xr_program_refresh(program))
		return xr_fail(error, ESRCH, "it has ended, or its program cannot be read");
	return check_modules(program, error);
}

void xr_program_close(struct xr_program *program)
{
	dwfl_end(program->dwfl);
	g_clear_pointer(&program->mappings, g_array_unref);
	g_array_unref(program->allocator_code);
	if (program->memory_fd >= 0)
		close(program->memory_fd);
}
