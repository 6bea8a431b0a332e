#include "symbols/binary_finder.h"

#include "util/errors.h"

#include <fcntl.h>
#include <string.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

struct given_file {
	char *path;
	struct xr_binary *binary;
};

struct xr_binary_finder {
	GArray *given;	    /* struct given_file */
	GPtrArray *folders; /* strings */
	GPtrArray *opened;  /* every struct xr_binary; this array owns them */
	GHashTable *found;  /* from a build id, or else a path, to an array of binaries */
};

static void clear_given(void *file)
{
	g_free(((struct given_file *)file)->path);
}

struct xr_binary_finder *xr_binary_finder_new(void)
{
	struct xr_binary_finder *finder = g_new(struct xr_binary_finder, 1);

	finder->given = g_array_new(FALSE, FALSE, sizeof(struct given_file));
	g_array_set_clear_func(finder->given, clear_given);
	finder->folders = g_ptr_array_new_with_free_func(g_free);
	finder->opened = g_ptr_array_new_with_free_func((GDestroyNotify)xr_binary_close);
	finder->found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					      (GDestroyNotify)g_ptr_array_unref);
	return finder;
}

void xr_binary_finder_free(struct xr_binary_finder *finder)
{
	if (!finder)
		return;
	g_hash_table_unref(finder->found);
	g_ptr_array_unref(finder->opened);
	g_ptr_array_unref(finder->folders);
	g_array_unref(finder->given);
	g_free(finder);
}

bool xr_binary_finder_add(struct xr_binary_finder *finder, const char *path, GError **error)
{
	struct given_file file = { 0 };

	if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
		g_ptr_array_add(finder->folders, g_strdup(path));
		return true;
	}

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return XR_FAIL(error, "%s: %s", path, g_strerror(errno));
	if (xr_binary_open(fd, &file.binary))
		return XR_FAIL(error, "%s is not a 64-bit little-endian ELF file", path);
	file.path = g_strdup(path);
	g_ptr_array_add(finder->opened, file.binary);
	g_array_append_val(finder->given, file);
	return true;
}

bool xr_binary_is_module(struct xr_binary *binary, const char *binary_path, const char *path,
			 const char *build_id)
{
	g_autofree char *name = g_path_get_basename(binary_path);
	g_autofree char *module = g_path_get_basename(path);
	g_autofree char *with_suffix = g_strconcat(module, ".", NULL);

	return strcmp(build_id, xr_binary_build_id(binary)) == 0 &&
	       (*build_id || strcmp(name, module) == 0 || g_str_has_prefix(name, with_suffix));
}

/* The path comes from the trace, which is not trusted, and opening a device can have effects. */
static void try_path(struct xr_binary_finder *finder, const char *path, const char *build_id,
		     GPtrArray *binaries)
{
	struct xr_binary *binary;
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			 : -1;

	if (fd < 0 || xr_binary_open(fd, &binary))
		return;
	if (strcmp(build_id, xr_binary_build_id(binary)) != 0) {
		xr_binary_close(binary);
		return;
	}
	g_ptr_array_add(finder->opened, binary);
	g_ptr_array_add(binaries, binary);
}

static void try_folder(struct xr_binary_finder *finder, const char *folder, const char *path,
		       const char *build_id, GPtrArray *binaries)
{
	g_autofree char *name = g_path_get_basename(path);
	char *places[] = {
		g_strdup_printf("%s/%s", folder, name),
		g_strdup_printf("%s/%s.debug", folder, name),
		g_strdup_printf("%s/.build-id/%.2s/%s.debug", folder, build_id,
				build_id + strnlen(build_id, 2)),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		try_path(finder, places[i], build_id, binaries);
		g_free(places[i]);
	}
}

const GPtrArray *xr_binary_finder_find(struct xr_binary_finder *finder, const char *path,
				       const char *build_id)
{
	const char *key = *build_id ? build_id : path;
	GPtrArray *binaries = g_hash_table_lookup(finder->found, key);

	if (binaries)
		return binaries;
	binaries = g_ptr_array_new();
	g_hash_table_insert(finder->found, g_strdup(key), binaries);
	for (unsigned i = 0; i < finder->given->len; i++) {
		struct given_file *file = &g_array_index(finder->given, struct given_file, i);

		if (xr_binary_is_module(file->binary, file->path, path, build_id))
			g_ptr_array_add(binaries, file->binary);
	}
	for (unsigned i = 0; i < finder->folders->len; i++)
		try_folder(finder, finder->folders->pdata[i], path, build_id, binaries);
	/* With no build id, the file at that path may have been built again since. */
	if (*build_id) {
		try_path(finder, path, build_id, binaries);
		try_folder(finder, SYSTEM_FOLDER, path, build_id, binaries);
	}
	return binaries;
}

const char *xr_binary_finder_unused(const struct xr_binary_finder *finder)
{
	g_autoptr(GList) found = g_hash_table_get_values(finder->found);

	for (unsigned i = 0; i < finder->given->len; i++) {
		const struct given_file *file = &g_array_index(finder->given, struct given_file, i);
		const GList *link = found;

		while (link && !g_ptr_array_find(link->data, file->binary, NULL))
			link = link->next;
		if (!link)
			return file->path;
	}
	return NULL;
}
