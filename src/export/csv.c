/* csv.c: writes one CSV row for each call, in the order in which calls end, for SQL engines. */
#include "export/export.h"
#include "util/quote.h"

#define HEADER                                                                                     \
	"host,process,pid,thread,tid,function,start_ns,duration_ns,self_ns,depth,recursive,"       \
	"entered,returned\n"

enum {
	NUMBERS_BYTES = 128,
};

struct csv {
	struct xr_output *out;
	GArray *names;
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

	if (thread != csv->thread || strcmp(thread->name, csv->thread_name) != 0)
		make_prefix(csv, thread);
	xr_cached_text_write(&csv->prefix, csv->out);
	xr_cached_text_write(xr_cached_name(csv->names, call->function, xr_quote_csv), csv->out);

	char *at = xr_output_reserve(csv->out, NUMBERS_BYTES);

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		at = xr_put_decimal(XR_PUT_LITERAL(at, ","), numbers[i]);
	csv->out->at = XR_PUT_LITERAL(at, "\n");
}

bool xr_export_csv(const struct xr_export *export, GError **error)
{
	const struct xr_call_visitor visitor = { .exit = write_row, .stop = &export->out->failed };
	g_autoptr(GArray) names = xr_text_cache_new();
	struct csv csv = { export->out, .names = names };

	xr_output_text(export->out, HEADER);

	bool good = xr_calls_read(export->trace, &visitor, &csv, error);

	g_free(csv.thread_name);
	g_free(csv.prefix.text);
	return good;
}
