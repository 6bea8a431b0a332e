#include "tracee/module_table.h"

#include "common/bitmap.h"
#include "common/fdr.h"
#include "common/units.h"
#include "tracee/deleted_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void free_function(void *function)
{
	xr_names_unref(((struct xr_module_function *)function)->names);
}

static void free_entry(void *pointer)
{
	struct xr_module_file *entry = pointer;

	xr_binary_close(entry->binary);
	g_clear_pointer(&entry->functions, g_array_unref);
	g_bytes_unref(entry->first_seen);
	g_free(entry->build_id);
	g_free(entry->path);
	g_free(entry);
}

void xr_module_table_init(struct xr_module_table *modules, const struct xr_view *view,
			  bool reads_at_once)
{
	*modules = (struct xr_module_table){ view,
					     g_ptr_array_new_with_free_func(free_entry),
					     0,
					     1,
					     reads_at_once,
					     g_ptr_array_new() };
	xr_module_table_refresh(modules);
}

void xr_module_table_init_from_files(struct xr_module_table *modules, const GPtrArray *paths)
{
	*modules = (struct xr_module_table){ .entries = g_ptr_array_new_with_free_func(free_entry),
					     .id_limit = 1,
					     .names = g_ptr_array_new() };
	for (guint i = 0; i < paths->len; i++) {
		struct xr_module_file entry = { .first_id = modules->id_limit };
		int fd = g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR)
				 ? open(paths->pdata[i], O_RDONLY | O_CLOEXEC)
				 : -1;

		if (fd < 0 || xr_binary_open(fd, &entry.binary))
			continue;
		while (xr_binary_function_address(entry.binary, entry.ids + 1))
			entry.ids++;
		if (entry.ids == 0) {
			xr_binary_close(entry.binary);
			continue;
		}
		entry.path = g_strdup(paths->pdata[i]);
		modules->id_limit += entry.ids;
		g_ptr_array_add(modules->entries, g_memdup2(&entry, sizeof(entry)));
	}
}

void xr_module_table_fini(struct xr_module_table *modules)
{
	g_clear_pointer(&modules->names, g_ptr_array_unref);
	g_clear_pointer(&modules->entries, g_ptr_array_unref);
}

/* Returns NULL unless it is the file that was loaded: a rebuilt one would give wrong names. */
static struct xr_binary *open_binary(const char *path, const struct xr_module_entry *module,
				     const char *build_id)
{
	struct xr_binary *binary = NULL;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;

	bool untouched =
		status.st_ino == module->inode &&
		(uint64_t)status.st_mtim.tv_sec * XR_NS_PER_S + (uint64_t)status.st_mtim.tv_nsec ==
			module->modified_ns;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || xr_binary_open(fd, &binary))
		return NULL;
	if (*build_id ? strcmp(build_id, xr_binary_build_id(binary)) == 0 : untouched)
		return binary;
	xr_binary_close(binary);
	return NULL;
}

static struct xr_binary *find_binary(const struct xr_module_file *entry,
				     const struct xr_module_entry *module, uint32_t pid)
{
	g_autofree char *in_container = g_strdup_printf("/proc/%u/root%s", pid, entry->path);
	g_autofree char *running = g_strdup_printf("/proc/%u/exe", pid);
	const char *paths[] = { entry->path, in_container, running };
	struct xr_binary *binary = NULL;

	for (size_t i = 0; !binary && i < G_N_ELEMENTS(paths); i++)
		binary = open_binary(paths[i], module, entry->build_id);

	g_autoptr(GPtrArray) links =
		binary ? NULL : xr_deleted_file_links(pid, module, entry->path);

	for (guint i = 0; !binary && i < links->len; i++)
		binary = open_binary(links->pdata[i], module, entry->build_id);
	return binary;
}

static struct xr_binary *rebuild_binary(const struct xr_module_file *entry,
					const struct xr_module_entry *module,
					const struct xr_view *view)
{
	struct xr_binary *binary = xr_deleted_file_rebuild(view, module);

	/* The program may have unloaded the module meanwhile, and mapped something else there. */
	if (binary && (entry->shared->loads != module->loads ||
		       strcmp(entry->build_id, xr_binary_build_id(binary)) != 0))
		g_clear_pointer(&binary, xr_binary_close);
	return binary;
}

static struct xr_module_file *new_entry(const struct xr_module_table *modules,
					struct xr_module_entry *shared,
					const struct xr_module_entry *module)
{
	struct xr_module_file *entry = g_new(struct xr_module_file, 1);
	GString *build_id = g_string_new(NULL);

	for (uint32_t i = 0; i < MIN(module->build_id_bytes, XR_BUILD_ID_BYTES); i++)
		g_string_append_printf(build_id, "%02x", module->build_id[i]);
	*entry = (struct xr_module_file){
		.shared = shared,
		.first_seen = g_bytes_new(shared, module->entry_bytes),
		.offset = modules->read_bytes,
		.flags = module->flags,
		.first_id = module->first_id,
		.ids = module->ids,
		.text_start = module->text_start,
		.text_end = module->text_end,
		.inode = module->inode,
		.path = g_strndup(shared->path, module->entry_bytes - sizeof(*module)),
		.build_id = g_string_free(build_id, FALSE),
	};
	entry->binary = find_binary(entry, module, modules->view->pid);
	entry->is_file_gone = !entry->binary;
	if (entry->is_file_gone)
		entry->binary = rebuild_binary(entry, module, modules->view);
	if (modules->reads_at_once)
		xr_module_file_symbol(entry, entry->first_id);
	return entry;
}

void xr_module_table_refresh(struct xr_module_table *modules)
{
	const struct xr_segment *segment = &modules->view->segment;
	/* Acquire: whole entries. Pairs with xr_module_entry_publish(). */
	uint32_t end = atomic_load_explicit(&segment->header->module_bytes, memory_order_acquire);

	end = MIN(end, segment->module_room);
	while (modules->read_bytes + sizeof(struct xr_module_entry) <= end) {
		struct xr_module_entry *shared = (void *)(segment->modules + modules->read_bytes);
		struct xr_module_entry module;

		memcpy(&module, shared, sizeof(module));
		if (module.entry_bytes <= sizeof(module) || module.entry_bytes % 8 ||
		    module.entry_bytes > end - modules->read_bytes || module.first_id == 0 ||
		    module.first_id > XR_FDR_MAX_ID || module.ids > XR_FDR_MAX_ID - module.first_id)
			return;
		g_ptr_array_add(modules->entries, new_entry(modules, shared, &module));
		modules->read_bytes += module.entry_bytes;
		modules->id_limit = MAX(modules->id_limit, module.first_id + module.ids);
	}
}

/* The fields from `bias` up to the build id tell how the file is loaded, and not what it is. */
static bool is_same_module(GBytes *first_seen, const uint8_t *entry, size_t room_bytes)
{
	const size_t rest_at = offsetof(struct xr_module_entry, build_id_bytes);
	size_t size;
	const uint8_t *known = g_bytes_get_data(first_seen, &size);

	return size <= room_bytes &&
	       memcmp(known, entry, offsetof(struct xr_module_entry, bias)) == 0 &&
	       memcmp(known + rest_at, entry + rest_at, size - rest_at) == 0;
}

bool xr_module_table_rebind(struct xr_module_table *modules)
{
	const struct xr_segment *segment = &modules->view->segment;
	/* Acquire: whole entries. Pairs with xr_module_entry_publish(). */
	uint32_t end = atomic_load_explicit(&segment->header->module_bytes, memory_order_acquire);
	guint before = modules->entries->len, kept = 0;

	end = MIN(end, segment->module_room);
	for (modules->read_bytes = 0; kept < before; kept++) {
		struct xr_module_file *entry = xr_module_table_at(modules, kept);

		if (!is_same_module(entry->first_seen, segment->modules + entry->offset,
				    end - entry->offset))
			break;
		entry->shared = (void *)(segment->modules + entry->offset);
		modules->read_bytes += (uint32_t)g_bytes_get_size(entry->first_seen);
	}
	if (kept < before) {
		g_ptr_array_set_size(modules->names, 0);
		g_ptr_array_set_size(modules->entries, (int)kept);
	}
	xr_module_table_refresh(modules);
	return kept == before;
}

int xr_compare_ids(const void *a, const void *b)
{
	uint32_t first = *(const uint32_t *)a;
	uint32_t second = *(const uint32_t *)b;

	return (first > second) - (first < second);
}

struct xr_module_file *xr_module_table_find(struct xr_module_table *modules, uint32_t id)
{
	static char no_text[] = "";
	static struct xr_module_file library_calls = { .first_id = XR_FIRST_WAIT_ID,
						       .ids = XR_MAX_WAIT_CALLS,
						       .path = no_text,
						       .build_id = no_text };

	if (xr_wait_type(id) != XR_NOT_A_WAIT) {
		modules->id_limit = MAX(modules->id_limit, XR_FIRST_WAIT_ID + XR_MAX_WAIT_CALLS);
		return &library_calls;
	}
	for (guint i = 0;; i++) {
		if (i == modules->entries->len)
			xr_module_table_refresh(modules);
		if (i == modules->entries->len)
			return NULL;

		struct xr_module_file *entry = xr_module_table_at(modules, i);

		if (id - entry->first_id < entry->ids)
			return entry;
	}
}

uint64_t xr_module_file_address(const struct xr_module_file *entry, uint32_t id)
{
	uint32_t index = id - entry->first_id;

	if (entry->flags & XR_MODULE_HOOKED)
		return entry->text_start + index;
	return entry->binary ? xr_binary_function_address(entry->binary, index + 1) : 0;
}

const char *xr_module_file_symbol(const struct xr_module_file *entry, uint32_t id)
{
	if (xr_is_wait_id(id))
		return xr_wait_calls[id - XR_FIRST_WAIT_ID].name;
	return entry->binary ? xr_binary_symbol(entry->binary, xr_module_file_address(entry, id))
			     : NULL;
}

static void add_function(struct xr_module_file *entry, uint32_t index)
{
	uint64_t address = xr_module_file_address(entry, entry->first_id + index);
	struct xr_module_function function = { index, address,
					       xr_names_from_binary(entry->binary, address) };

	if (!function.names)
		function.names = xr_names_new("", NULL);
	xr_names_set_place(function.names, entry->path, address);
	g_array_append_val(entry->functions, function);
}

/* In a hooked module, the id of a function's first byte stands for it. */
static void add_hooked_functions(struct xr_module_file *entry)
{
	const GArray *symbols = xr_binary_symbols(entry->binary);
	uint64_t previous = UINT64_MAX;

	for (guint i = 0; i < symbols->len; i++) {
		uint64_t index =
			g_array_index(symbols, struct xr_symbol, i).address - entry->text_start;

		if (index < entry->ids && index != previous)
			add_function(entry, (uint32_t)index);
		previous = index;
	}
}

const GArray *xr_module_file_functions(struct xr_module_file *entry)
{
	if (entry->functions)
		return entry->functions;
	entry->functions = g_array_new(FALSE, FALSE, sizeof(struct xr_module_function));
	g_array_set_clear_func(entry->functions, free_function);
	if (entry->binary && entry->flags & XR_MODULE_HOOKED)
		add_hooked_functions(entry);
	else
		for (uint32_t index = 0; entry->binary && index < entry->ids; index++)
			add_function(entry, index);
	return entry->functions;
}

const GPtrArray *xr_module_table_names(const struct xr_module_table *modules)
{
	for (guint i = 0, listed = 0; i < modules->entries->len; i++) {
		const GArray *functions = xr_module_file_functions(xr_module_table_at(modules, i));

		listed += functions->len;
		for (guint k = 0; modules->names->len < listed; k++)
			g_ptr_array_add(
				modules->names,
				g_array_index(functions, struct xr_module_function, k).names);
	}
	return modules->names;
}

/* A hooked module has an id for each byte of code. With `only`, just the chosen functions' ids are
 * live. Otherwise every id is, but those of the functions that are left out. */
uint32_t xr_module_file_count(struct xr_module_file *entry, uint32_t live_ids)
{
	if (!(entry->flags & XR_MODULE_HOOKED))
		return MIN(live_ids, entry->ids);

	uint32_t functions = xr_module_file_functions(entry)->len;
	uint32_t left_out = (uint32_t)xr_bitmap_bytes(entry->ids) * 8 - live_ids;

	return live_ids <= functions ? live_ids : functions - MIN(functions, left_out);
}
