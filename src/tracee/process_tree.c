#include "tracee/process_tree.h"

#include "common/install.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/directory.h"
#include "tracee/executable.h"
#include "tracee/namespace.h"
#include "tracee/procfs.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the first after the command's name. */
enum {
	STAT_PARENT = 1,
	STAT_START_TICKS = 19,
	STAT_EXIT_SIGNAL = 35,
};

static bool read_child(uint32_t pid, struct xr_child *child)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	g_autofree char *text = NULL;
	/* The name is in parentheses, and may have any character in it. */
	const char *rest = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = rest && rest[1] ? g_strsplit(rest + 2, " ", 0) : NULL;

	if (!fields || g_strv_length(fields) <= STAT_EXIT_SIGNAL)
		return false;

	uint64_t start_ns = g_ascii_strtoull(fields[STAT_START_TICKS], NULL, 10) *
			    (XR_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));

	*child = (struct xr_child){
		.pid = pid,
		.parent = (uint32_t)g_ascii_strtoull(fields[STAT_PARENT], NULL, 10),
		.is_new = xr_clock_ns(CLOCK_BOOTTIME) < start_ns + XR_NS_PER_S,
		.is_hidden = g_ascii_strtoll(fields[STAT_EXIT_SIGNAL], NULL, 10) != SIGCHLD,
	};
	return true;
}

/* /proc/PID/task/TID/children would be quicker, but it can miss a child while another exits. */
GHashTable *xr_process_tree_read(void)
{
	GHashTable *tree = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	struct xr_child child;
	uint64_t pid;

	for (const char *name; proc && (name = g_dir_read_name(proc));) {
		if (xr_parse_count(name, &pid) || pid == (uint64_t)getpid() ||
		    !read_child((uint32_t)pid, &child))
			continue;

		GArray *siblings = g_hash_table_lookup(tree, GUINT_TO_POINTER(child.parent));

		if (!siblings) {
			siblings = g_array_new(FALSE, FALSE, sizeof(child));
			g_hash_table_insert(tree, GUINT_TO_POINTER(child.parent), siblings);
		}
		g_array_append_val(siblings, child);
	}
	return tree;
}

static bool is_listed(int dir_fd, uint32_t pid)
{
	g_autoptr(GArray) listings = xr_directory_list(dir_fd);

	for (guint i = 0; i < listings->len; i++) {
		if (g_array_index(listings, struct xr_segment_name, i).pid == pid)
			return true;
	}
	return false;
}

static bool maps_file(const GArray *mappings, const char *glob)
{
	for (guint i = 0; i < mappings->len; i++) {
		if (g_pattern_match_simple(glob,
					   g_array_index(mappings, struct xr_mapping, i).path))
			return true;
	}
	return false;
}

static bool has_sleds(const struct xr_child *child, bool parent_has_sleds)
{
	g_autofree char *own_path = g_strdup_printf("/proc/%u/exe", child->pid);
	g_autofree char *parent_path = g_strdup_printf("/proc/%u/exe", child->parent);
	struct stat own, parents;

	if (parent_has_sleds && stat(own_path, &own) == 0 && stat(parent_path, &parents) == 0 &&
	    own.st_dev == parents.st_dev && own.st_ino == parents.st_ino)
		return true;
	return xr_executable_is_instrumented(own_path);
}

enum xr_traceability xr_child_traceability(const struct xr_child *child, bool parent_has_sleds,
					   int dir_fd)
{
	g_autoptr(GArray) mappings = xr_procfs_mappings(child->pid);

	/* The kernel hides the mappings of a process that has changed its user. */
	if (!mappings)
		return is_listed(dir_fd, child->pid) ? XR_HAS_SEGMENT : XR_LACKS_SLEDS;

	/* A collector can be a descendant too, and its workers map other processes' segments. */
	g_autofree char *own_segment = g_strdup_printf("*/xrayd.%u.*" XR_SEGMENT_SUFFIX "*",
						       xr_namespace_inner_id(child->pid));

	if (maps_file(mappings, own_segment))
		return XR_HAS_SEGMENT;
	if (child->is_hidden || !has_sleds(child, parent_has_sleds))
		return XR_LACKS_SLEDS;
	return maps_file(mappings, "*/" XR_LIBRARY "*") ? XR_LACKS_SEGMENT : XR_LACKS_LIBRARY;
}

bool xr_process_is_new(uint32_t pid)
{
	struct xr_child child;

	return !read_child(pid, &child) || child.is_new;
}
