/* llvm_account.c: the flags of `xrayctl account`, which prints each function's latencies. */
#include "llvm_compat/account.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"

int xr_cmd_account(int argc G_GNUC_UNUSED, char **argv)
{
	static const char *const formats[] = { "text", "csv", NULL };
	static const char *const sorts[] = { "funcid", "count", "min", "med",  "90p",
					     "99p",    "max",	"sum", "func", NULL };
	static const char *const orders[] = { "asc", "dsc", NULL };
	struct xr_account account = { 0 };
	struct xr_llvm llvm = { 0 };
	g_autofree char *format = NULL, *sort = NULL, *order = NULL, *top = NULL;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(&llvm),
		XR_LLVM_VALUE("format", 'f', &format, "text (the default) or csv", "FORMAT"),
		XR_LLVM_MAP(&llvm),
		XR_LLVM_KEEP_GOING(&llvm),
		XR_LLVM_DEDUCE(&llvm),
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

	xr_reading_add_selectors(&llvm.reading, context);
	if (xr_llvm_parse(&llvm, context, entries, argv) &&
	    xr_cli_choice("--format", format, formats, &account.csv) &&
	    xr_cli_choice("--sort", sort, sorts, &account.sort) &&
	    xr_cli_choice("--sortorder", order, orders, &account.descending) &&
	    (g_strcmp0(top, "-1") == 0 || xr_cli_count("--top", top, &account.top)))
		status = xr_llvm_open(&llvm);

	account.uncounted = xr_llvm_uncounted(llvm.deduce_sibling_calls);
	if (status == XR_EXIT_OK)
		status = xr_llvm_check(&llvm,
				       xr_account_read(&account, llvm.reading.trace, &llvm.error));
	if (status == XR_EXIT_OK)
		xr_account_write(&account, llvm.reading.trace, llvm.out);
	xr_profile_fini(&account.profile);
	return xr_llvm_finish(&llvm, status);
}
