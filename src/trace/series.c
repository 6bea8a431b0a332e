#include "trace/series.h"

#include "common/units.h"
#include "util/text.h"

#include <inttypes.h>

/* The longest time from a process's last write to the start of its child or of its next image. */
#define MAX_START_DELAY_NS XR_NS_PER_S

enum {
	RATE_ERROR_ONE_IN = 10000,
	FIRST_RATE_ERROR_ONE_IN = 500, /* measured over as little as 2 ms */
};

static bool is_log_name(const char *name)
{
	return xr_text_has_suffix(name, ".xray") || xr_text_has_suffix(name, ".xray.zst") ||
	       g_str_has_prefix(name, "xray-log.");
}

static bool list_one(const char *folder, GPtrArray *paths, GPtrArray *folders, GError **error)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, error);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		char *path = g_build_filename(folder, name, NULL);

		if (is_log_name(name) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
			g_ptr_array_add(paths, path);
		else if (folders && g_file_test(path, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(folders, path);
		else
			g_free(path);
	}
	return dir != NULL;
}

bool xr_series_list(const char *folder, GPtrArray *paths, GPtrArray *warnings, GError **error)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

	if (!list_one(folder, paths, folders, error))
		return false;
	for (unsigned i = 0; i < folders->len; i++) {
		g_autoptr(GError) failure = NULL;

		if (!list_one(folders->pdata[i], paths, NULL, &failure))
			g_ptr_array_add(warnings, g_strdup(failure->message));
	}
	return true;
}

static void free_series(void *pointer)
{
	struct xr_series *series = pointer;

	g_ptr_array_unref(series->logs);
	g_array_unref(series->parts);
	g_hash_table_unref(series->processes);
	g_free(series->program);
	g_free(series->host);
	g_free(series->command_line);
	g_free(series->options);
	g_free(series->key);
	g_free(series);
}

struct probe {
	struct xr_decoder decoder;
	struct xr_series *series;
};

static bool read_process_note(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct xr_series *series = ((struct probe *)decoder)->series;
	char **strings[] = { &series->program, &series->host, &series->command_line,
			     &series->options };
	struct xr_note note;

	if (event->kind != XR_EV_CUSTOM ||
	    xr_note_parse(event->data, event->size_bytes, &note) != 0)
		return false;
	if (note.type != XR_NOTE_PROCESS)
		return true;
	for (uint32_t i = 0; i < XR_PROCESS_NUMBERS; i++)
		series->numbers[i] = xr_note_number(&note, i);
	for (unsigned i = 0; i < G_N_ELEMENTS(strings); i++)
		*strings[i] = g_strdup(xr_note_string(&note, i));
	series->key = g_strdup_printf("%" PRIx64, series->numbers[XR_PROCESS_KEY]);
	series->has_notes = true;
	return false;
}

/* A basic log has no notes, so its name is all that ties it to the other parts. */
static void parse_file_name(struct xr_series *series, const struct xr_log *log)
{
	g_autofree char *name = g_path_get_basename(log->path);
	g_auto(GStrv) fields =
		g_regex_split_simple("^((.+)\\.\\d+\\.[^.]+)\\.(\\d+)\\.xray(?:\\.zst)?$", name,
				     G_REGEX_RAW | G_REGEX_CASELESS, 0);

	if (log->ours && !log->base_bytes && g_strv_length(fields) > 3) {
		series->key = g_strconcat("/", fields[1], NULL);
		series->program = g_strdup(fields[2]);
		xr_parse_count(fields[3], &series->numbers[XR_PROCESS_PART]);
	} else {
		g_autofree char *path = g_canonicalize_filename(log->path, NULL);

		series->key = g_strdup_printf("%s %" PRIu64, path, log->base_bytes);
		series->program = g_steal_pointer(&name);
	}
	series->host = g_strdup("");
	series->command_line = g_strdup("");
	series->options = g_strdup("");
}

static struct xr_series *series_of(struct xr_log *log)
{
	struct xr_series *series = g_new0(struct xr_series, 1);
	struct probe probe = { { .emit = read_process_note }, series };

	if (log->ours && log->format == XR_FORMAT_FDR)
		xr_log_decode(log, &probe.decoder, NULL); /* the first pass reports any error */
	if (!series->has_notes)
		parse_file_name(series, log);
	series->logs = g_ptr_array_new_with_free_func((GDestroyNotify)xr_log_close);
	series->parts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	series->processes = g_hash_table_new(NULL, NULL);
	g_ptr_array_add(series->logs, log);
	g_array_append_val(series->parts, series->numbers[XR_PROCESS_PART]);
	return series;
}

static const struct xr_log *last_log(const struct xr_series *series)
{
	return series->logs->pdata[series->logs->len - 1];
}

static int compare_parts(const void *left, const void *right)
{
	const struct xr_series *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t a_part = a->numbers[XR_PROCESS_PART], b_part = b->numbers[XR_PROCESS_PART];
	int order = strcmp(a->key, b->key);

	if (order || a_part != b_part)
		return order ? order : (a_part > b_part) - (a_part < b_part);
	/* Of two copies of a part, the longer is kept. */
	return (last_log(a)->size_bytes < last_log(b)->size_bytes) -
	       (last_log(a)->size_bytes > last_log(b)->size_bytes);
}

static uint64_t start_ns(const struct xr_series *series)
{
	return series->has_notes ? series->numbers[XR_PROCESS_START_NS]
				 : last_log(series)->modified_ns;
}

static int compare_starts(const void *left, const void *right)
{
	uint64_t a = start_ns(*(void *const *)left), b = start_ns(*(void *const *)right);

	return (a > b) - (a < b);
}

GPtrArray *xr_series_group(GPtrArray *files)
{
	GPtrArray *logs = g_ptr_array_new();
	GPtrArray *all = g_ptr_array_new_with_free_func(free_series);
	struct xr_series *current = NULL;

	for (unsigned i = 0; i < files->len; i++)
		xr_log_split(files->pdata[i], logs);
	g_ptr_array_unref(files);
	for (unsigned i = 0; i < logs->len; i++)
		logs->pdata[i] = series_of(logs->pdata[i]);
	g_ptr_array_sort(logs, compare_parts);
	for (unsigned i = 0; i < logs->len; i++) {
		struct xr_series *next = logs->pdata[i];
		uint64_t part = next->numbers[XR_PROCESS_PART];

		if (!current || strcmp(current->key, next->key) != 0) {
			g_ptr_array_add(all, current = next);
			continue;
		}
		if (part != g_array_index(current->parts, uint64_t, current->parts->len - 1)) {
			g_ptr_array_add(current->logs, g_ptr_array_steal_index(next->logs, 0));
			g_array_append_val(current->parts, part);
		}
		free_series(next);
	}
	g_ptr_array_unref(logs);
	g_ptr_array_sort(all, compare_starts);
	return all;
}

/* The newest header's rate was measured over the longest time. But release 0.1.0 measured across
 * jumps of the counter, so take the newest one that agrees with the first. */
uint64_t xr_series_rate(const struct xr_series *series)
{
	const uint64_t first = ((struct xr_log *)series->logs->pdata[0])->header.ticks_per_second;

	for (unsigned i = series->logs->len - 1; i > 0; i--) {
		uint64_t rate = ((struct xr_log *)series->logs->pdata[i])->header.ticks_per_second;

		if (MAX(rate, first) - MIN(rate, first) <= first / FIRST_RATE_ERROR_ONE_IN)
			return rate;
	}
	return first;
}

bool xr_series_share_rate(const GPtrArray *series)
{
	for (unsigned i = 1; i < series->len; i++) {
		uint64_t first = xr_series_rate(series->pdata[0]);
		uint64_t rate = xr_series_rate(series->pdata[i]);

		if (MAX(rate, first) - MIN(rate, first) > first / RATE_ERROR_ONE_IN)
			return false;
	}
	return true;
}

static bool was_started_by(const struct xr_series *child, const struct xr_series *parent)
{
	uint64_t pid = parent->numbers[XR_PROCESS_PID];

	return (pid == child->numbers[XR_PROCESS_PPID] || pid == child->numbers[XR_PROCESS_PID]) &&
	       start_ns(parent) <= start_ns(child) &&
	       start_ns(child) <= last_log(parent)->modified_ns + MAX_START_DELAY_NS;
}

static bool belong_together(const struct xr_series *a, const struct xr_series *b)
{
	return a->has_notes && b->has_notes &&
	       (a->numbers[XR_PROCESS_RUN] == b->numbers[XR_PROCESS_RUN] || was_started_by(a, b) ||
		was_started_by(b, a));
}

void xr_series_keep_newest_run(GPtrArray *series)
{
	unsigned first_kept = series->len - (series->len > 0);

	/* The series to keep gather at the end of the array. For each of them, move those that
	 * belong with it there too. */
	for (unsigned kept = series->len; kept-- > first_kept;)
		for (unsigned i = first_kept; i-- > 0;) {
			struct xr_series *other = series->pdata[i];

			if (belong_together(series->pdata[kept], other)) {
				series->pdata[i] = series->pdata[--first_kept];
				series->pdata[first_kept] = other;
			}
		}
	g_ptr_array_remove_range(series, 0, first_kept);
	g_ptr_array_sort(series, compare_starts);
}
