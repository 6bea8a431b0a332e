/* targets.h: runs a command's action on each process that its arguments name, and with --children
 * on their descendants. A failure in one does not stop the others. A message that applies to
 * several processes is printed once, at the end. */
#ifndef XR_XRAYCTL_COMMANDS_TARGETS_H
#define XR_XRAYCTL_COMMANDS_TARGETS_H

#include "tracee/client.h"

struct xr_target_action {
	/* Opens a process's segment, as xr_client_find() does. It returns -ENOENT or -ENODATA for a
	 * process that cannot be traced. */
	int (*find)(struct xr_client *client, int dir_fd, uint32_t pid, GError **error);
	/* Returns 0, or -errno with a message. It may append to `remarks` in either case. */
	int (*act)(struct xr_client *client, void *user, GString *remarks, GError **error);
	void *user;
	gboolean with_children;
	/* Whether a descendant that has sleds is a target even if it has no segment. */
	bool needs_no_segment;
	/* If it is not: what to say of one that has the library too, after "process N", or NULL. */
	const char *skipped_remark;
};

/* The entry for --children in a command's flags. */
#define XR_TARGETS_CHILDREN_FLAG(action)                                                           \
	{                                                                                          \
		"children", 0, 0, G_OPTION_ARG_NONE, &(action).with_children,                      \
			"Include the processes' descendants, such as a server's workers", NULL     \
	}

/* argv[1] and the rest are process ids. Returns an enum xr_exit, and has printed any error. */
int xr_targets_run(const struct xr_target_action *action, int argc, char **argv);

#endif
