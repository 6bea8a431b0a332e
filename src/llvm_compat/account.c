#include "llvm_compat/account.h"

#include "symbols/symbols.h"
#include "util/quote.h"
#include "util/text.h"

struct account_row {
	const struct xr_function *function;
	double stats[XR_STATS];
};

/* Sets `user` in each call that is part of a recursion, including the outermost one. */
static void mark_recursion(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			   struct xr_call *call)
{
	call->user = call->flags & XR_CALL_RECURSIVE;
	for (struct xr_call *outer = call; call->user && (outer = xr_call_parent(outer));)
		if (outer->function == call->function) {
			outer->user = true;
			break;
		}
}

static inline void add_duration(struct xr_profile *profile, const struct xr_thread *thread,
				uint32_t index, uint64_t duration_ns)
{
	if (G_UNLIKELY(index >= profile->count ||
		       !xr_histogram_try_add(&profile->stats[index].durations, duration_ns)))
		xr_profile_add_duration(
			profile,
			xr_profile_stats(profile, thread->process->trace->functions->pdata[index]),
			duration_ns);
}

static void add_durations(void *profile, struct xr_thread *thread, const struct xr_duration *calls,
			  size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_duration(profile, thread, calls[i].function_index, calls[i].duration_ns);
}

static void add_call(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_account *account = data;

	if ((call->flags & account->uncounted && !xr_call_is_timed(call)) ||
	    (account->recursive_only && !call->user))
		return;
	add_duration(&account->profile, thread, call->function_index,
		     call->end_ns - xr_call_entered_ns(call));
}

static void *fork_account(void *data, unsigned helpers G_GNUC_UNUSED)
{
	struct xr_account *forked = g_new0(struct xr_account, 1);

	forked->uncounted = ((struct xr_account *)data)->uncounted;
	return forked;
}

bool xr_account_read(struct xr_account *account, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_sharing sharing = { fork_account, .join = xr_profile_join,
							.reset = xr_profile_reset };
	static const struct xr_call_visitor all = { .exit = add_call,
						    .durations = add_durations,
						    .sharing = &sharing };
	/* A call is marked by a later one inside it, which another helper could get. */
	static const struct xr_call_visitor recursive = { mark_recursion, .exit = add_call };

	return xr_calls_read(trace, account->recursive_only ? &recursive : &all, account, error);
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct xr_account *account = data;
	const struct account_row *a = left, *b = right;
	int32_t a_id = (int32_t)a->function->id, b_id = (int32_t)b->function->id;
	int by_id = (a_id > b_id) - (a_id < b_id), sort = account->sort, order = by_id;

	if (sort == XR_STATS)
		order = strcmp(a->function->name, b->function->name);
	else if (sort != XR_STAT_NONE)
		order = (a->stats[sort] > b->stats[sort]) - (a->stats[sort] < b->stats[sort]);
	if (order == 0)
		return by_id;
	return account->descending ? -order : order;
}

static char *describe_source(const struct xr_symbols *symbols, uint32_t id)
{
	struct xr_source source;
	uint64_t address;

	if (!symbols || !xr_symbols_address(symbols, id, &address))
		return g_strdup("(unknown)");
	if (!symbols->binary || !xr_binary_source(symbols->binary, address, &source))
		return g_strdup("<invalid>:0:0");

	g_autofree char *file = g_path_get_basename(source.file);

	return g_strdup_printf("%s:%d:%d", file, source.line, source.column);
}

static void write_text_row(struct xr_output *out, const struct account_row *row, const char *source)
{
	const double *stats = row->stats;
	g_autofree char *where = xr_text_safe(source), *name = xr_text_safe(row->function->name);

	xr_output_printf(out, "%9d %10.0f [%9.6f, %9.6f, %9.6f, %9.6f, %9.6f] %9.6f  %s: %s\n",
			 (int32_t)row->function->id, stats[XR_STAT_COUNT], stats[XR_STAT_MIN],
			 stats[XR_STAT_MEDIAN], stats[XR_STAT_90P], stats[XR_STAT_99P],
			 stats[XR_STAT_MAX], stats[XR_STAT_SUM], where, name);
}

static void write_csv_row(struct xr_output *out, const struct account_row *row, const char *source)
{
	const struct xr_function *function = row->function;
	/* llvm-xray names a function without a symbol "@(1a20)". That is not the user's text. */
	bool is_address = !*function->symbol && g_str_has_prefix(function->name, "@(");
	g_autofree char *where = xr_quote_csv_field(source, true, true);
	g_autofree char *name = xr_quote_csv_field(function->name, true, !is_address);

	xr_output_printf(out, "%d,%.0f", (int32_t)function->id, row->stats[XR_STAT_COUNT]);
	for (int stat = XR_STAT_MIN; stat < XR_STATS; stat++)
		xr_output_printf(out, ",%e", row->stats[stat]);
	xr_output_printf(out, ",%s,%s\n", where, name);
}

void xr_account_write(struct xr_account *account, const struct xr_trace *trace,
		      struct xr_output *out)
{
	g_autoptr(GPtrArray) used = xr_profile_rows(&account->profile);
	g_autoptr(GArray) rows =
		g_array_sized_new(FALSE, FALSE, sizeof(struct account_row), used->len);

	for (unsigned i = 0; i < used->len; i++) {
		struct xr_stats *stats = used->pdata[i];
		struct account_row row = { .function = stats->function };

		xr_llvm_stats(trace, &stats->durations, row.stats);
		g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, compare_rows, account);
	if (account->top && account->top < rows->len)
		g_array_set_size(rows, (unsigned)account->top);
	if (account->csv)
		xr_output_text(out,
			       "funcid,count,min,median,90%ile,99%ile,max,sum,debug,function\n");
	else
		xr_output_printf(out,
				 "Functions with latencies: %u\n"
				 "   funcid      count [      min,       med,       90p,       99p,"
				 "       max]       sum  function    \n",
				 rows->len);
	for (unsigned i = 0; i < rows->len; i++) {
		const struct account_row *row = &g_array_index(rows, struct account_row, i);
		g_autofree char *source =
			describe_source(trace->options.symbols, row->function->id);

		(account->csv ? write_csv_row : write_text_row)(out, row, source);
	}
}
