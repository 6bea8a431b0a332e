#include "xrayctl/commands/live.h"

#include "common/units.h"
#include "symbols/names.h"
#include "tracee/patch_state.h"
#include "tracee/unlinked.h"
#include "xrayctl/ui/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool xr_live_parse_pid(const char *text, uint32_t *pid)
{
	uint64_t number;

	if (xr_parse_count(text, &number) || number == 0 || number > INT32_MAX) {
		xr_cli_usage("'%s' is not a process id; xrayctl ps lists them", text);
		return false;
	}
	*pid = (uint32_t)number;
	return true;
}

int xr_live_open(struct xr_client *client, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	uint32_t pid;

	if (argc != 2)
		return xr_cli_usage("give one process id; xrayctl ps lists them");
	if (!xr_live_parse_pid(argv[1], &pid))
		return XR_EXIT_USAGE;

	int dir_fd = xr_directory_open(&error);

	if (dir_fd >= 0 && xr_client_find(client, dir_fd, pid, &error) == 0)
		return XR_EXIT_OK;
	if (dir_fd >= 0)
		close(dir_fd);
	return xr_cli_fail("%s", error->message);
}

void xr_live_close(struct xr_client *client)
{
	xr_client_close(client);
	close(client->dir_fd);
}

void xr_live_print_state(struct xr_client *client)
{
	struct xr_module_table modules;

	xr_module_table_init(&modules, &client->view, false);

	struct xr_patch_summary summary = xr_patch_summarize(&modules);

	xr_module_table_fini(&modules);
	xr_client_unlock(client);
	printf("process %u: tracing %" PRIu64 " of %" PRIu64 " functions\n", client->listing.pid,
	       summary.patched, summary.functions);
	fflush(stdout);
}

static int by_pid(const void *a, const void *b)
{
	return (int)((const struct xr_segment_name *)a)->pid -
	       (int)((const struct xr_segment_name *)b)->pid;
}

int xr_live_each(int (*visit)(struct xr_client *client, void *user), void *user, int damage_status)
{
	g_autoptr(GError) error = NULL;
	int dir_fd = xr_directory_open(&error);
	int status = XR_EXIT_OK;
	struct xr_client client;

	if (dir_fd < 0)
		return xr_cli_fail("%s", error->message);

	g_autoptr(GArray) listings = xr_directory_list(dir_fd);

	xr_unlinked_add(dir_fd, listings);
	g_array_sort(listings, by_pid);
	for (guint i = 0; i < listings->len; i++) {
		if (xr_client_open(&client, dir_fd,
				   &g_array_index(listings, struct xr_segment_name, i), &error)) {
			if (error) {
				xr_cli_say("%s", error->message);
				status = MAX(status, damage_status);
			}
			g_clear_error(&error);
			continue;
		}
		if (visit(&client, user) != XR_EXIT_OK)
			status = XR_EXIT_FAILED;
		xr_client_close(&client);
	}
	close(dir_fd);
	return status;
}

int xr_live_add_option(GString *words, const char *key, const char *value)
{
	bool is_list = value[0] == '@' && (strcmp(key, "only") == 0 || strcmp(key, "skip") == 0);
	g_autofree char *flag = g_strdelimit(g_strdup(key), "_", '-');
	g_autofree char *path = is_list ? g_canonicalize_filename(value + 1, NULL) : NULL;
	g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct xr_options options = { 0 };
	const char *expected = "";

	if (xr_options_set(&options, key, value, &expected))
		return xr_cli_usage("--%s takes %s, not '%s'", flag, expected, value);
	if (is_list && !xr_globs_add(globs, value, &error))
		return xr_cli_fail("--%s: %s", flag, error->message);
	g_string_append_printf(words, "%s%s=\"%s", words->len ? " " : "", key, is_list ? "@" : "");
	for (const char *c = is_list ? path : value; *c; c++) {
		if (*c == '"' || *c == '\\')
			g_string_append_c(words, '\\');
		g_string_append_c(words, *c);
	}
	g_string_append_c(words, '"');
	if (words->len >= XR_OPTIONS_BYTES)
		return xr_cli_usage(
			"the options take over %d bytes; list many functions in an @file",
			XR_OPTIONS_BYTES - 1);
	return XR_EXIT_OK;
}
