/* ps.c: xrayctl ps. It reads the segments twice, a moment apart, to get their event rates. */
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/patch_state.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/ui/cli.h"
#include "xrayctl/ui/json.h"
#include "xrayctl/ui/table.h"

enum {
	SAMPLE_MS = 100
};

struct counter_sample {
	uint64_t at_ns;
	uint64_t emitted;
	uint64_t lost;
	uint64_t unread_bytes;
};

struct process_row {
	const struct xr_client *client;
	struct counter_sample now;
	uint64_t rate;
	struct xr_patch_summary sleds;
	const char *state;
	const char *mode;
	const char *collector;
	char *failure;
};

struct ps_output {
	GHashTable *first_samples; /* by segment name */
	json_object *processes;	   /* or NULL, for the table */
	struct xr_table *table;
};

static struct counter_sample take_sample(const struct xr_view *view)
{
	struct xr_commit commit = xr_view_commit(view);
	uint64_t dropped = view->header->dropped;
	struct counter_sample sample = { xr_clock_ns(CLOCK_MONOTONIC), dropped,
					 commit.totals.lost + dropped -
						 MIN(commit.dropped, dropped),
					 0 };

	for (uint32_t index = xr_view_blocks(view); index--;) {
		struct xr_block *block = &view->segment.blocks[index];
		uint64_t base = block->label.base;
		uint64_t cursor = block->cursor;
		uint64_t released = block->released;

		sample.emitted += xr_cursor_events(cursor);
		sample.lost += base > released ? base - released : 0;
		sample.unread_bytes +=
			xr_cursor_events(cursor) > released ? xr_cursor_bytes(cursor) : 0;
	}
	sample.lost = MIN(sample.lost, sample.emitted);
	return sample;
}

static int sample_first(struct xr_client *client, void *user)
{
	struct ps_output *listing = user;
	struct counter_sample sample = take_sample(&client->view);

	g_hash_table_insert(listing->first_samples, g_strdup(client->listing.name),
			    g_memdup2(&sample, sizeof(sample)));
	return XR_EXIT_OK;
}

static void add_json(json_object *processes, const struct process_row *row)
{
	const struct xr_view *view = &row->client->view;
	json_object *process = xr_json_object(processes, NULL);

	xr_json_number(process, "pid", row->client->listing.pid);
	xr_json_number(process, "namespace_pid", view->identity.pid);
	xr_json_string(process, "program", view->identity.program);
	xr_json_number(process, "uid", row->client->owner);
	xr_json_string(process, "state", row->state);
	xr_json_string(process, "mode", row->mode);
	xr_json_number(process, "functions", row->sleds.functions);
	xr_json_number(process, "patched", row->sleds.patched);
	xr_json_number(process, "events", row->now.emitted - row->now.lost);
	xr_json_number(process, "lost_events", row->now.lost);
	xr_json_number(process, "events_per_second", row->rate);
	xr_json_number(process, "buffer_bytes",
		       view->identity.buffer_bytes +
			       (uint64_t)(xr_view_room(view) - view->segment.base_blocks) *
				       XR_BLOCK_BYTES);
	xr_json_number(process, "buffer_used_bytes", row->now.unread_bytes);
	xr_json_string(process, "collector", row->collector);
	xr_json_string(process, "error", row->failure);
	xr_json_string(process, "segment", row->client->listing.name);
}

static void add_row(struct xr_table *table, const struct process_row *row)
{
	const struct xr_view *view = &row->client->view;

	xr_table_addf(table, "%u", row->client->listing.pid);
	xr_table_add(table, row->state);
	xr_table_add(table, row->mode);
	xr_table_addf(table, "%s/%s", xr_format_count(row->sleds.patched).text,
		      xr_format_count(row->sleds.functions).text);
	xr_table_add_count(table, row->now.emitted - row->now.lost);
	xr_table_add_count(table, row->rate);
	xr_table_add_count(table, row->now.lost);
	xr_table_add(table, xr_format_percent((double)row->now.unread_bytes,
					      (double)xr_view_room(view) * XR_BLOCK_BYTES)
				    .text);
	xr_table_add(table, row->collector);
	xr_table_addf(table, "%s%s%s", view->identity.program, row->failure ? ": " : "",
		      row->failure ? row->failure : "");
}

static const char *mode_of(const struct xr_view *view)
{
	uint32_t mode = view->header->mode ? view->header->mode : view->options.mode;

	return mode == XR_MODE_FLIGHT ? "flight" : mode == XR_MODE_BASIC ? "basic" : "stream";
}

static const char *collector_of(const struct xr_client *client)
{
	if (!xr_client_has_collector(client))
		return "none";
	if (!client->listing.collector ||
	    !xr_directory_has_collector(client->dir_fd, &client->listing, client->owner))
		return "xrayd";
	return client->listing.collector == client->view.identity.run ? "record" : "private";
}

static int describe(struct xr_client *client, void *user)
{
	struct ps_output *listing = user;
	const struct xr_view *view = &client->view;
	const struct counter_sample *first =
		g_hash_table_lookup(listing->first_samples, client->listing.name);
	g_autofree char *failure =
		view->header->failing ? xr_view_text(view->header->failure) : NULL;
	struct process_row row = { client, take_sample(view), .mode = mode_of(view),
				   .collector = collector_of(client), .failure = failure };
	struct xr_module_table modules;

	if (first && row.now.emitted > first->emitted)
		row.rate = (uint64_t)((double)(row.now.emitted - first->emitted) * XR_NS_PER_S /
				      (double)(row.now.at_ns - first->at_ns));
	xr_module_table_init(&modules, view, false);
	row.sleds = xr_patch_summarize(&modules);
	xr_module_table_fini(&modules);
	row.state = !xr_owner_lives(view->fd) ? "dead"
		    : row.sleds.is_switching  ? "switching"
		    : row.sleds.is_on	      ? "on"
					      : "off";
	if (listing->processes)
		add_json(listing->processes, &row);
	else
		add_row(listing->table, &row);
	return XR_EXIT_OK;
}

int xr_cmd_ps(int argc, char **argv)
{
	gboolean as_json = FALSE;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL }, { 0 }
	};
	g_autoptr(GHashTable) first_samples =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct ps_output listing = { .first_samples = first_samples };

	if (!xr_cli_parse(
		    xr_cli_options(
			    "",
			    "List the traced processes, and the segments that dead ones have left.",
			    entries),
		    &argc, &argv))
		return XR_EXIT_USAGE;
	if (argc > 1)
		return xr_cli_usage("unexpected argument '%s'", argv[1]);

	int status = xr_live_each(sample_first, &listing, XR_EXIT_OK);

	if (status != XR_EXIT_OK)
		return status;

	json_object *root = as_json ? json_object_new_object() : NULL;

	if (root)
		listing.processes = xr_json_array(root, "processes");
	else
		listing.table = xr_table_new(">pid|state|mode|>patched|>events|>events/"
					     "s|>lost|>buffer|collector|program");
	if (g_hash_table_size(first_samples)) {
		g_usleep(SAMPLE_MS * G_TIME_SPAN_MILLISECOND);
		status = xr_live_each(describe, &listing, XR_EXIT_OK);
	}
	if (root)
		xr_json_finish(root);
	else
		xr_table_finish(listing.table);
	return status;
}
