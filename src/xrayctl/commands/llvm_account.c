/* llvm_account.c: xrayctl account: each function's latencies. */
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"

enum {
	BY_ID = XR_STAT_NONE,
	BY_NAME = XR_STATS,
};

struct account {
	struct xr_llvm llvm;
	struct xr_profile profile; /* only its durations are used */
	uint32_t uncounted;
	gboolean recursive_only;
	int sort;
	int descending;
	int csv;
	uint64_t top;
};

struct row {
	const struct xr_function *function;
	double stats[XR_STATS];
};

/* The outermost call of a recursion is part of it. */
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

static void add_call(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct account *account = data;

	if (!(call->flags & account->uncounted) && (!account->recursive_only || call->user))
		xr_histogram_add(&xr_profile_stats(&account->profile, call->function)->durations,
				 xr_call_duration_ns(call), &account->profile.budget);
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct account *account = data;
	const struct row *a = left, *b = right;
	int32_t a_id = (int32_t)a->function->id, b_id = (int32_t)b->function->id;
	int by_id = (a_id > b_id) - (a_id < b_id), sort = account->sort, order = by_id;

	if (sort == BY_NAME)
		order = strcmp(a->function->name, b->function->name);
	else if (sort != BY_ID)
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

/* A leading quote keeps a spreadsheet from taking it for a formula; "@(1a20)" is our own. */
static void print_csv_field(struct xr_output *out, const char *safe, bool is_users)
{
	g_autoptr(GString) field = g_string_new(safe);

	g_string_replace(field, "\"", "\"\"", 0);
	xr_output_printf(out, ",\"%s%s\"", is_users && *safe && strchr("=+-@", *safe) ? "'" : "",
			 field->str);
}

static void print_row(const struct account *account, const struct row *row)
{
	struct xr_output *out = account->llvm.out;
	const double *stats = row->stats;
	int32_t id = (int32_t)row->function->id;
	g_autofree char *source =
		describe_source(account->llvm.reading.options.symbols, (uint32_t)id);
	g_autofree char *safe_source = xr_text_safe(source);
	g_autofree char *name = xr_text_safe(row->function->name);

	if (!account->csv) {
		xr_output_printf(out,
				 "%9d %10.0f [%9.6f, %9.6f, %9.6f, %9.6f, %9.6f] %9.6f  %s: %s\n",
				 id, stats[XR_STAT_COUNT], stats[XR_STAT_MIN],
				 stats[XR_STAT_MEDIAN], stats[XR_STAT_90P], stats[XR_STAT_99P],
				 stats[XR_STAT_MAX], stats[XR_STAT_SUM], safe_source, name);
		return;
	}
	xr_output_printf(out, "%d,%.0f", id, stats[XR_STAT_COUNT]);
	for (int stat = XR_STAT_MIN; stat < XR_STATS; stat++)
		xr_output_printf(out, ",%e", stats[stat]);
	print_csv_field(out, safe_source, true);
	print_csv_field(out, name, *row->function->symbol || !g_str_has_prefix(name, "@("));
	xr_output_text(out, "\n");
}

static void print_rows(struct account *account)
{
	g_autoptr(GPtrArray) used = xr_profile_rows(&account->profile);
	g_autoptr(GArray) rows = g_array_sized_new(FALSE, FALSE, sizeof(struct row), used->len);

	for (unsigned i = 0; i < used->len; i++) {
		struct xr_stats *stats = used->pdata[i];
		struct row row = { .function = stats->function };

		xr_llvm_stats(account->llvm.reading.trace, &stats->durations, row.stats);
		g_array_append_val(rows, row);
	}
	g_array_sort_with_data(rows, compare_rows, account);
	if (account->top && account->top < rows->len)
		g_array_set_size(rows, (unsigned)account->top);
	if (account->csv)
		xr_output_text(account->llvm.out,
			       "funcid,count,min,median,90%ile,99%ile,max,sum,debug,function\n");
	else
		xr_output_printf(account->llvm.out,
				 "Functions with latencies: %u\n"
				 "   funcid      count [      min,       med,       90p,       99p,"
				 "       max]       sum  function    \n",
				 rows->len);
	for (unsigned i = 0; i < rows->len; i++)
		print_row(account, &g_array_index(rows, struct row, i));
}

int xr_cmd_account(int argc G_GNUC_UNUSED, char **argv)
{
	static const char *const formats[] = { "text", "csv", NULL };
	static const char *const sorts[] = { "funcid", "count", "min", "med",  "90p",
					     "99p",    "max",	"sum", "func", NULL };
	static const char *const orders[] = { "asc", "dsc", NULL };
	struct account account = { 0 };
	struct xr_llvm *llvm = &account.llvm;
	g_autofree char *format = NULL, *sort = NULL, *order = NULL, *top = NULL;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(llvm),
		XR_LLVM_VALUE("format", 'f', &format, "text (the default) or csv", "FORMAT"),
		XR_LLVM_MAP(llvm),
		XR_LLVM_KEEP_GOING(llvm),
		XR_LLVM_DEDUCE(llvm),
		XR_LLVM_FLAG("recursive-calls-only", 0, &account.recursive_only,
			     "Count only calls that are part of a recursion"),
		XR_LLVM_VALUE(
			"sort", 's', &sort,
			"By funcid (the default), count, min, med, 90p, 99p, max, sum or func",
			"FIELD"),
		XR_LLVM_VALUE("sortorder", 'r', &order, "asc (the default) or dsc", "ORDER"),
		XR_LLVM_VALUE("top", 'p', &top, "Only the first N rows", "N"),
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[LOG...]", "Show each function's latencies in seconds, callees included.",
		entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_selectors(&llvm->reading, context);
	if (xr_llvm_parse(llvm, context, entries, argv) &&
	    xr_cli_choice("--format", format, formats, &account.csv) &&
	    xr_cli_choice("--sort", sort, sorts, &account.sort) &&
	    xr_cli_choice("--sortorder", order, orders, &account.descending) &&
	    (g_strcmp0(top, "-1") == 0 || xr_cli_count("--top", top, &account.top)))
		status = xr_llvm_open(llvm);

	const struct xr_call_visitor visitor = { account.recursive_only ? mark_recursion : NULL,
						 .exit = add_call };

	account.uncounted = xr_llvm_uncounted(llvm->deduce_sibling_calls);
	if (status == XR_EXIT_OK)
		status = xr_reading_calls(&llvm->reading, &visitor, &account);
	if (status == XR_EXIT_OK)
		print_rows(&account);
	xr_profile_fini(&account.profile);
	return xr_llvm_finish(llvm, status);
}
