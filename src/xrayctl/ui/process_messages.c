#include "xrayctl/ui/process_messages.h"

#include "xrayctl/ui/cli.h"

#include <string.h>

enum {
	LISTED_PIDS = 6
};

struct message_group {
	char *text;   /* of the first process */
	char *common; /* the text without that process's id */
	GArray *pids; /* uint32_t */
};

static void free_group(void *pointer)
{
	struct message_group *group = pointer;

	g_free(group->text);
	g_free(group->common);
	g_array_unref(group->pids);
	g_free(group);
}

void xr_process_messages_init(struct xr_process_messages *messages)
{
	*messages = (struct xr_process_messages){ g_ptr_array_new_with_free_func(free_group), 0 };
}

void xr_process_messages_fini(struct xr_process_messages *messages)
{
	g_ptr_array_unref(messages->groups);
}

static char *remove_pid(const char *text, uint32_t pid)
{
	g_autofree char *pattern = g_strdup_printf("\\b%u\\b", pid);
	g_auto(GStrv) pieces = g_regex_split_simple(pattern, text, G_REGEX_RAW, 0);

	return g_strjoinv("", pieces);
}

void xr_process_messages_add(struct xr_process_messages *messages, uint32_t pid, const char *text)
{
	g_autofree char *common = remove_pid(text, pid);
	struct message_group *group;

	for (guint i = 0; i < messages->groups->len; i++) {
		group = messages->groups->pdata[i];
		if (strcmp(group->common, common) == 0) {
			g_array_append_val(group->pids, pid);
			return;
		}
	}
	group = g_new(struct message_group, 1);
	*group = (struct message_group){ g_strdup(text), g_steal_pointer(&common),
					 g_array_new(FALSE, FALSE, sizeof(pid)) };
	g_array_append_val(group->pids, pid);
	g_ptr_array_add(messages->groups, group);
}

char *xr_format_pids(const uint32_t *pids, unsigned count)
{
	GString *text = g_string_new(count == 1 ? "process " : "processes ");
	unsigned listed = count > LISTED_PIDS ? LISTED_PIDS - 1 : count;

	for (unsigned i = 0; i < listed; i++) {
		if (i > 0)
			g_string_append(text, i + 1 == count ? " and " : ", ");
		g_string_append_printf(text, "%u", pids[i]);
	}
	if (listed < count)
		g_string_append_printf(text, " and %u more", count - listed);
	return g_string_free(text, FALSE);
}

void xr_process_messages_print(const struct xr_process_messages *messages)
{
	for (guint i = 0; i < messages->groups->len; i++) {
		const struct message_group *group = messages->groups->pdata[i];
		const uint32_t *pids = (const uint32_t *)group->pids->data;
		unsigned count = group->pids->len;
		bool names_first = strcmp(group->text, group->common) != 0;
		g_autofree char *list = xr_format_pids(pids + names_first, count - names_first);

		if (names_first ? count == 1 : count == messages->processes)
			xr_cli_say("%s", group->text);
		else if (names_first)
			xr_cli_say("%s (the same for %s)", group->text, list);
		else
			xr_cli_say("%s: %s", list, group->text);
	}
}
