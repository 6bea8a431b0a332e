#include "tracee/remote.h"

#include "tracee/patch_lock.h"
#include "tracee/procfs.h"
#include "util/errors.h"

#include <unistd.h>

static int finish_transfer(ssize_t done, size_t size)
{
	/* Nothing at all is transferred once the process has gone. */
	int result = done == (ssize_t)size ? 0 : done == 0 ? -ESRCH : done < 0 ? -errno : -EIO;

	xr_patcher_extend(XR_PATCHER_STALL_MS);
	return result;
}

static int read_code(struct xr_code *code, uint64_t address, void *bytes, size_t size)
{
	const struct xr_remote *remote = (struct xr_remote *)code;

	return finish_transfer(pread(remote->fd, bytes, size, (off_t)address), size);
}

static int read_word(const struct xr_remote *remote, size_t copy_offset, uint64_t *word)
{
	uint64_t address = remote->view->identity.selection_copy + copy_offset;

	return finish_transfer(pread(remote->fd, word, sizeof(*word), (off_t)address),
			       sizeof(*word));
}

/* Refuses if the program has given up its segment, and so no longer waits for the patch lock. */
static int write_memory(const struct xr_remote *remote, uint64_t address, const void *bytes,
			size_t size)
{
	uint64_t magic = 0;
	int result = read_word(remote, offsetof(struct xr_selection_copy, magic), &magic);

	if (result || magic != XR_SEGMENT_MAGIC)
		return result ? result : -EBADMSG;
	/* The program's threads must see our writes in order, and a system call is no barrier.
	 * Pairs with the loads of the generation in emit_slow_path(), and in find_plan(). */
	atomic_thread_fence(memory_order_release);
	return finish_transfer(pwrite(remote->fd, bytes, size, (off_t)address), size);
}

static int write_code(struct xr_code *code, uint64_t address, const void *bytes, size_t size)
{
	struct xr_remote *remote = (struct xr_remote *)code;
	int result = write_memory(remote, address, bytes, size);

	remote->writes += result == 0;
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
	g_clear_pointer(&remote->mappings, g_array_unref);
}

/* False if some other file has taken the module's place. It is lenient because a program may move
 * its code to anonymous huge pages, and some file systems show another inode number here. */
static bool maps_code_of(const GArray *mappings, const struct xr_module_file *file,
			 uint64_t address)
{
	const struct xr_mapping *mapping = xr_mapping_at(mappings, address);

	return mapping && mapping->is_executable &&
	       (mapping->inode == file->inode || strcmp(mapping->path, file->path) == 0 ||
		mapping->path[0] != '/' || g_str_has_suffix(mapping->path, " (deleted)"));
}

int xr_remote_locate(struct xr_remote *remote, const struct xr_module_file *file,
		     struct xr_target *target, GError **error)
{
	/* Acquire, at least: the bias and the island. Pairs with xr_module_entry_unlock(). */
	if (!(atomic_load(&file->shared->loads) & 1))
		return -ESTALE;

	uint64_t bias = file->shared->bias;

	if (!remote->mappings)
		remote->mappings = xr_procfs_mappings(remote->view->pid);
	if (!remote->mappings)
		return xr_fail_errno(error, "cannot read the mappings of process %u",
				     remote->view->pid);
	/* The library does not hear of every unload. */
	if (!maps_code_of(remote->mappings, file, bias + file->text_start) ||
	    !maps_code_of(remote->mappings, file, bias + file->text_end - 1))
		return -ESTALE;
	if (!file->binary)
		return xr_fail(error, ENOENT,
			       "%s was deleted or changed, so its functions cannot be found",
			       file->path);
	*target = (struct xr_target){ *xr_binary_map(file->binary),
				      file->text_start,
				      file->text_end,
				      bias,
				      file->shared->island,
				      file->first_id,
				      .ids = file->ids,
				      .is_hooked = file->flags & XR_MODULE_HOOKED };
	target->segments = xr_binary_segments(file->binary, &target->segment_count);
	return 0;
}

/* The island is read-only, as the code is. Unlike a page of code, it is the process's own already,
 * so this write costs the process no memory. */
static int rewrite_island_byte(struct xr_remote *remote, const struct xr_target *target)
{
	uint8_t byte;
	int result = read_code(&remote->code, target->island, &byte, 1);

	return result ? result : write_code(&remote->code, target->island, &byte, 1);
}

int xr_remote_gain_write_access(struct xr_remote *remote, const struct xr_target *target,
				GError **error)
{
	const struct xr_view *view = remote->view;

	/* The writes that follow will report any other failure. */
	if (rewrite_island_byte(remote, target) != -EIO)
		return 0;

	int fd = xr_procfs_open_memory_as_tracer(view->pid, view->fd, error);

	if (fd < 0)
		return fd;
	remote->fd = fd;
	if (rewrite_island_byte(remote, target) != -EIO)
		return 0;
	return xr_fail(
		error, EROFS,
		"the kernel lets nobody write to the code of process %u, as it does when "
		"proc_mem.force_override is never. Boot with proc_mem.force_override=ptrace; "
		"until then, only a program that starts with start=on is traced",
		view->pid);
}

/* Has each thread take the slow path at its next event: see preload/event/wait_switch.h. It changes
 * only the top byte of the generation number, which the program never counts up to. */
static int interrupt_fast_path(const struct xr_remote *remote, uint32_t selection_number)
{
	uint8_t byte = (uint8_t)(selection_number | 0x80);
	uint64_t generation = 0;
	int result = read_word(remote, offsetof(struct xr_selection_copy, generation), &generation);

	return result ? result : write_memory(remote, generation + sizeof(uint64_t) - 1, &byte, 1);
}

/* The muted ids go first, since the selection says how many of them count. */
int xr_remote_copy_selection(struct xr_remote *remote, const struct xr_patch_selection *selection,
			     struct xr_wait_set *old_waits, GError **error)
{
	const struct xr_view *view = remote->view;
	uint64_t copy = view->identity.selection_copy;
	int result =
		read_code(&remote->code, copy + offsetof(struct xr_selection_copy, selection.waits),
			  old_waits, sizeof(*old_waits));

	if (!result && selection->muted)
		result = write_memory(remote, copy + offsetof(struct xr_selection_copy, muted),
				      view->segment.muted, selection->muted * sizeof(uint32_t));
	if (!result)
		result = write_memory(remote, copy + offsetof(struct xr_selection_copy, selection),
				      selection, sizeof(*selection));
	if (!result && !xr_wait_set_is_empty(&selection->waits))
		result = interrupt_fast_path(remote, selection->number);
	return result ? xr_fail(error, -result, "cannot write to process %u: %s", view->pid,
				g_strerror(-result))
		      : 0;
}

int xr_remote_set_applied(const struct xr_remote *remote, const struct xr_module_file *file,
			  uint32_t applied, uint32_t patched)
{
	const uint32_t fields[] = { applied, patched };
	uint64_t table = 0;
	int result = read_word(remote, offsetof(struct xr_selection_copy, modules), &table);

	G_STATIC_ASSERT(offsetof(struct xr_module_entry, patched) ==
			offsetof(struct xr_module_entry, applied) + sizeof(uint32_t));
	if (!result)
		result = write_memory(
			remote, table + file->offset + offsetof(struct xr_module_entry, applied),
			fields, sizeof(fields));
	if (result)
		return result;
	file->shared->patched = patched;
	file->shared->applied = applied;
	return 0;
}
