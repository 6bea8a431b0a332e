#include "xrayctl/commands/targets.h"

#include "tracee/process_tree.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/ui/cli.h"
#include "xrayctl/ui/process_messages.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* A process that an argument names. */
struct named_process {
	uint32_t pid;
	char *untraceable; /* why, or NULL. With --children that is a failure only if `found` is 0
			    */
	unsigned found;	   /* descendants that are targets, or with --children would be */
};

/* A process whose children have yet to be looked at. */
struct tree_parent {
	uint32_t pid;
	bool has_sleds;
	struct named_process *ancestor;
};

struct target_walk {
	const struct xr_target_action *action;
	struct xr_process_messages messages;
	GHashTable *seen; /* process ids */
	int dir_fd;
	int status;
};

static void add_failure(struct target_walk *walk, uint32_t pid, const char *message)
{
	xr_process_messages_add(&walk->messages, pid, message);
	walk->status = XR_EXIT_FAILED;
}

/* Acts on the process, and closes `client`. */
static int act(struct target_walk *walk, struct xr_client *client, uint32_t pid, GError **error)
{
	g_autoptr(GString) remarks = g_string_new(NULL);
	int result = walk->action->act(client, walk->action->user, remarks, error);

	if (remarks->len)
		xr_process_messages_add(&walk->messages, pid, remarks->str);
	xr_client_close(client);
	return result;
}

static void visit_named(struct target_walk *walk, struct named_process *process)
{
	g_autoptr(GError) error = NULL;
	struct xr_client client;
	int result = walk->action->find(&client, walk->dir_fd, process->pid, &error);

	walk->messages.processes++;
	if (result == -ENOENT || result == -ENODATA)
		process->untraceable = g_strdup(error->message);
	else if (result || act(walk, &client, process->pid, &error))
		add_failure(walk, process->pid, error->message);
}

static bool is_target(const struct target_walk *walk, enum xr_traceability traceability)
{
	return walk->action->needs_no_segment ? traceability != XR_LACKS_SLEDS
					      : traceability == XR_HAS_SEGMENT;
}

/* Acts on the child if it is a target. Returns what is known of it afterwards. */
static enum xr_traceability visit_child(struct target_walk *walk, const struct xr_child *child,
					bool parent_has_sleds, enum xr_traceability traceability)
{
	g_autoptr(GError) error = NULL;
	struct xr_client client;

	if (is_target(walk, traceability) || (traceability == XR_LACKS_SEGMENT && child->is_new)) {
		walk->messages.processes++;
		if (walk->action->find(&client, walk->dir_fd, child->pid, &error) == 0 &&
		    act(walk, &client, child->pid, &error) == 0)
			return XR_HAS_SEGMENT;
		/* It is no failure if the child has ended meanwhile, or run another program. */
		traceability = xr_child_traceability(child, parent_has_sleds, walk->dir_fd);
		if (is_target(walk, traceability))
			add_failure(walk, child->pid, error->message);
		else
			walk->messages.processes--;
	}
	if (traceability == XR_LACKS_SEGMENT && walk->action->skipped_remark) {
		g_autofree char *remark =
			g_strdup_printf("process %u %s", child->pid, walk->action->skipped_remark);

		xr_process_messages_add(&walk->messages, child->pid, remark);
	}
	return traceability;
}

/* Appends each child that is new to the walk to `next`. */
static void visit_children(struct target_walk *walk, const struct tree_parent *parent,
			   const GArray *children, GArray *next)
{
	for (guint i = 0; children && i < children->len; i++) {
		const struct xr_child *child = &g_array_index(children, struct xr_child, i);

		if (!g_hash_table_add(walk->seen, GUINT_TO_POINTER(child->pid)))
			continue;

		enum xr_traceability traceability =
			xr_child_traceability(child, parent->has_sleds, walk->dir_fd);

		if (walk->action->with_children)
			traceability = visit_child(walk, child, parent->has_sleds, traceability);
		parent->ancestor->found += is_target(walk, traceability);

		struct tree_parent entry = { child->pid, traceability != XR_LACKS_SLEDS,
					     parent->ancestor };

		g_array_append_val(next, entry);
	}
}

/* Goes down one generation at a time, and lists a process's children only after it has acted on
 * that process. So no child is missed: it is either in the list, or inherits the switch. */
static void visit_descendants(struct target_walk *walk, GArray *named)
{
	g_autoptr(GArray) parents = g_array_new(FALSE, FALSE, sizeof(struct tree_parent));
	g_autoptr(GHashTable) tree = NULL;

	for (guint i = 0; i < named->len; i++) {
		struct named_process *process = &g_array_index(named, struct named_process, i);
		struct tree_parent entry = { process->pid, !process->untraceable, process };

		g_array_append_val(parents, entry);
	}
	while (parents->len) {
		GArray *next = g_array_new(FALSE, FALSE, sizeof(struct tree_parent));

		if (!tree || walk->action->with_children) {
			g_clear_pointer(&tree, g_hash_table_unref);
			tree = xr_process_tree_read();
		}
		for (guint i = 0; i < parents->len; i++) {
			const struct tree_parent *parent =
				&g_array_index(parents, struct tree_parent, i);

			visit_children(walk, parent,
				       g_hash_table_lookup(tree, GUINT_TO_POINTER(parent->pid)),
				       next);
		}
		g_array_unref(parents);
		parents = next;
	}
}

static void conclude(struct target_walk *walk, const struct named_process *process)
{
	bool with_children = walk->action->with_children;
	g_autofree char *remark = NULL;

	if (process->untraceable && !(with_children && process->found))
		add_failure(walk, process->pid, process->untraceable);
	else if (process->untraceable)
		remark = g_strdup_printf("process %u is not traced itself, only its descendants",
					 process->pid);
	if (!with_children && process->found)
		remark = g_strdup_printf("process %u has %u traceable descendant%s left out; "
					 "add --children",
					 process->pid, process->found,
					 process->found == 1 ? ", which was" : "s, which were");
	if (remark)
		xr_process_messages_add(&walk->messages, process->pid, remark);
}

static void clear_named(void *process)
{
	g_free(((struct named_process *)process)->untraceable);
}

int xr_targets_run(const struct xr_target_action *action, int argc, char **argv)
{
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(struct named_process));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct target_walk walk = { .action = action, .seen = seen };
	g_autoptr(GError) error = NULL;

	g_array_set_clear_func(named, clear_named);
	if (argc < 2)
		return xr_cli_usage("give a process id; xrayctl ps lists them");
	for (int i = 1; i < argc; i++) {
		struct named_process process = { 0 };

		if (!xr_live_parse_pid(argv[i], &process.pid))
			return XR_EXIT_USAGE;
		if (g_hash_table_add(seen, GUINT_TO_POINTER(process.pid)))
			g_array_append_val(named, process);
	}
	walk.dir_fd = xr_directory_open(&error);
	if (walk.dir_fd < 0)
		return xr_cli_fail("%s", error->message);
	xr_process_messages_init(&walk.messages);
	for (guint i = 0; i < named->len; i++)
		visit_named(&walk, &g_array_index(named, struct named_process, i));
	visit_descendants(&walk, named);
	for (guint i = 0; i < named->len; i++)
		conclude(&walk, &g_array_index(named, struct named_process, i));
	xr_process_messages_print(&walk.messages);
	xr_process_messages_fini(&walk.messages);
	close(walk.dir_fd);
	return fflush(stdout) || ferror(stdout) ? XR_EXIT_FAILED : walk.status;
}
