/* csv.c: writes one CSV row for each call, in the order in which calls end, for SQL engines. */
#include "analysis/annotations.h"
#include "analysis/value_text.h"
#include "export/export.h"
#include "util/quote.h"
#include "util/text.h"

#define HEADER                                                                                     \
	"host,process,pid,thread,tid,function,start_ns,duration_ns,self_ns,depth,recursive,"       \
	"entered,returned,args,result,annotations,unavailable,cut\n"

enum {
	NUMBERS_BYTES = 160,
};

struct csv {
	struct xr_output *out;
	GArray *names;
	GHashTable *annotations; /* of the open calls */
	uint64_t omitted_annotations;
	const struct xr_thread *thread; /* of the last row */
	char *thread_name;		/* a copy, to notice when the thread is renamed */
	struct xr_cached_text prefix;	/* the columns that depend only on the thread */
};

static void make_prefix(struct csv *csv, const struct xr_thread *thread)
{
	g_autofree char *host = xr_quote_csv(thread->process->host);
	g_autofree char *program = xr_quote_csv(thread->process->program);
	g_autofree char *name = xr_quote_csv(thread->name);

	csv->thread = thread;
	g_free(csv->thread_name);
	csv->thread_name = g_strdup(thread->name);
	xr_cached_text_set(&csv->prefix, g_strdup_printf("%s,%s,%u,%s,%u,", host, program,
							 thread->process->pid, name, thread->tid));
}

/* JSON needs no guard against formulas: only a number can begin with a character that starts one.
 */
static void write_json_field(struct csv *csv, json_object *json)
{
	g_autofree char *text = json ? xr_json_line(json) : g_strdup("");
	g_autofree char *field = xr_quote_csv_field(text, false, false);

	xr_output_printf(csv->out, ",%s", field);
}

static void write_values(struct csv *csv, const struct xr_call *call)
{
	static const char *const columns[] = { "args", "result", "annotations", "unavailable",
					       "cut" };
	struct xr_annotations *annotations = xr_open_annotations_take(csv->annotations, call);
	json_object *fields = json_object_new_object();

	xr_values_add_json(xr_call_values(call), fields);
	if (annotations) {
		xr_annotations_add_json(annotations, fields);
		csv->omitted_annotations += annotations->omitted;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		write_json_field(csv, json_object_object_get(fields, columns[i]));
	xr_output_text(csv->out, "\n");
	json_object_put(fields);
	xr_annotations_free(annotations);
}

static void take_marker(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_marker *marker)
{
	if (marker->call && marker->event->kind == XR_EV_ANNOTATION)
		xr_open_annotations_add(((struct csv *)data)->annotations, marker->call, marker);
}

static void write_row(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct csv *csv = data;
	const uint64_t numbers[] = {
		thread->process->trace->origin_ns + call->start_ns,
		xr_call_duration_ns(call),
		call->self_ns,
		call->depth,
		!!(call->flags & XR_CALL_RECURSIVE),
		!(call->flags & XR_CALL_REOPENED),
		!(call->flags & (XR_CALL_UNFINISHED | XR_CALL_CLIPPED | XR_CALL_SUSPENDED)),
	};

	/* The selection keeps a short call if it holds a marker. */
	if (xr_call_duration_ns(call) < thread->process->trace->options.selection.min_duration_ns &&
	    !(call->flags & (XR_CALL_RESUMED | XR_CALL_SUSPENDED))) {
		xr_annotations_free(xr_open_annotations_take(csv->annotations, call));
		return;
	}
	if (thread != csv->thread || strcmp(thread->name, csv->thread_name) != 0)
		make_prefix(csv, thread);
	xr_cached_text_write(&csv->prefix, csv->out);
	xr_cached_text_write(xr_cached_name(csv->names, call->function, xr_quote_csv), csv->out);

	char *at = xr_output_reserve(csv->out, NUMBERS_BYTES);

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		at = xr_put_decimal(XR_PUT_LITERAL(at, ","), numbers[i]);
	csv->out->at = at;
	if (G_UNLIKELY(call->user || call->flags & XR_CALL_VALUES))
		write_values(csv, call);
	else
		csv->out->at = XR_PUT_LITERAL(at, ",,,,,\n");
}

bool xr_export_csv(const struct xr_export *export, GError **error)
{
	const struct xr_call_visitor visitor = { .exit = write_row,
						 .marker = take_marker,
						 .stop = &export->out->failed };
	g_autoptr(GArray) names = xr_text_cache_new();
	g_autoptr(GHashTable) annotations = xr_open_annotations_new();
	struct csv csv = { export->out, .names = names, .annotations = annotations };

	xr_output_text(export->out, HEADER);

	bool good = xr_calls_read(export->trace, &visitor, &csv, error);

	if (csv.omitted_annotations)
		g_ptr_array_add(
			export->omissions,
			g_strdup_printf("a row holds its call's first %d annotations, so %s "
					"were left out; 'xrayctl tree' shows them",
					XR_MAX_ANNOTATIONS,
					xr_format_count(csv.omitted_annotations).text));
	g_free(csv.thread_name);
	g_free(csv.prefix.text);
	return good;
}
