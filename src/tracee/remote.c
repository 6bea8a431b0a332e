#include "tracee/remote.h"

#include "common/bitmap.h"
#include "tracee/process.h"
#include "util/errors.h"

#include <unistd.h>

static bool is_still_loaded(const struct xr_remote *remote)
{
	return atomic_load(&remote->entry->shared->loads) == remote->loads;
}

static int outcome(const struct xr_remote *remote, ssize_t done, size_t size)
{
	if (done == (ssize_t)size)
		return 0;
	/* Nothing at all is read once the process has gone. */
	return !is_still_loaded(remote) ? -ESTALE : done == 0 ? -ESRCH : done < 0 ? -errno : -EIO;
}

static int read_code(struct xr_code *code, uint64_t address, void *bytes, size_t size)
{
	const struct xr_remote *remote = (struct xr_remote *)code;

	return outcome(remote, pread(remote->fd, bytes, size, (off_t)address), size);
}

/* Sequentially consistent: either we see the unload, or the program sees us and waits. Pairs with
 * count_load() in the library. */
static bool enter_module(const struct xr_remote *remote)
{
	atomic_store(&remote->view->header->patching, remote->entry->offset + 1);
	return is_still_loaded(remote);
}

static int write_code(struct xr_code *code, uint64_t address, const void *bytes, size_t size)
{
	const struct xr_remote *remote = (struct xr_remote *)code;
	int result =
		enter_module(remote)
			? outcome(remote, pwrite(remote->fd, bytes, size, (off_t)address), size)
			: -ESTALE;

	if (is_still_loaded(remote))
		atomic_store(&remote->view->header->patching, 0);
	else
		xr_futex_post(&remote->view->header->patching, 0);
	return result;
}

void xr_remote_init(struct xr_remote *remote, const struct xr_view *view, int memory_fd)
{
	*remote = (struct xr_remote){ { .read = read_code, .write = write_code },
				      view,
				      .fd = memory_fd };
}

void xr_remote_fini(struct xr_remote *remote)
{
	if (remote->fd >= 0)
		close(remote->fd);
	g_clear_pointer(&remote->mappings, g_array_unref);
}

int xr_remote_begin(struct xr_remote *remote, GError **error)
{
	uint32_t pid = remote->view->identity.pid;

	if (remote->fd < 0)
		remote->fd = xr_process_open_memory(pid, remote->view->fd, error);
	if (remote->fd < 0)
		return remote->fd;
	remote->code.write_singly = !remote->is_tracer && xr_process_is_traced(pid);
	g_clear_pointer(&remote->mappings, g_array_unref);
	return 0;
}

/* The question is whether some other file has taken the module's place. A program may move its
 * code to anonymous huge pages, and some file systems show another inode number here. */
static bool maps_code_of(const struct xr_remote *remote, uint64_t address)
{
	const struct xr_mapping *mapping =
		remote->mappings ? xr_mapping_at(remote->mappings, address) : NULL;

	return mapping && mapping->is_executable &&
	       (mapping->inode == remote->entry->inode ||
		strcmp(mapping->path, remote->entry->path) == 0 || mapping->path[0] != '/' ||
		g_str_has_suffix(mapping->path, " (deleted)"));
}

static bool is_mapped(const struct xr_remote *remote)
{
	const struct xr_target *target = &remote->target;

	return maps_code_of(remote, target->bias + target->text_start) &&
	       maps_code_of(remote, target->bias + target->text_end - 1);
}

int xr_remote_choose(struct xr_remote *remote, const struct xr_module_file *entry, GError **error)
{
	remote->entry = entry;
	remote->loads = atomic_load(&entry->shared->loads);
	if (!(remote->loads & 1))
		return -ESTALE;
	if (!entry->binary)
		return xr_fail(error, ENOENT,
			       "%s was deleted or changed, so its functions cannot be found",
			       entry->path);
	remote->target = (struct xr_target){ *xr_binary_map(entry->binary),
					     entry->text_start,
					     entry->text_end,
					     entry->shared->bias,
					     entry->shared->island,
					     entry->first_id,
					     .ids = entry->ids };
	if (is_mapped(remote))
		return 0;
	g_clear_pointer(&remote->mappings, g_array_unref);
	remote->mappings = xr_process_mappings(remote->view->identity.pid);
	if (!remote->mappings)
		return xr_fail_errno(error, "cannot read the mappings of process %u",
				     remote->view->identity.pid);
	return is_mapped(remote) ? 0 : -ESTALE;
}

static bool is_hooked(const struct xr_remote *remote)
{
	return remote->entry->flags & XR_MODULE_HOOKED;
}

int xr_remote_survey(struct xr_remote *remote, uint8_t *live)
{
	size_t size = xr_bitmap_bytes(remote->target.ids);
	struct xr_survey survey;

	if (!is_hooked(remote))
		return xr_patch_survey(&remote->target, &remote->code, live, &survey);

	int result = read_code(&remote->code, remote->target.island, live, size);

	for (size_t i = 0; i < size; i++)
		live[i] = (uint8_t)~live[i];
	return result;
}

int xr_remote_prepare(struct xr_remote *remote, const uint8_t *functions)
{
	return is_hooked(remote) ? 0 : xr_patch_prepare(&remote->target, &remote->code, functions);
}

int xr_remote_switch(struct xr_remote *remote, const uint8_t *functions, bool on)
{
	if (!is_hooked(remote))
		return xr_patch_switch(&remote->target, &remote->code, functions, on);

	size_t size = xr_bitmap_bytes(remote->target.ids);
	g_autofree uint8_t *muted = g_malloc(size);
	int result = read_code(&remote->code, remote->target.island, muted, size);

	if (result)
		return result;
	for (size_t i = 0; i < size; i++)
		muted[i] = (uint8_t)(on ? muted[i] & ~functions[i] : muted[i] | functions[i]);
	return write_code(&remote->code, remote->target.island, muted, size);
}
