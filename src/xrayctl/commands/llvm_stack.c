/* llvm_stack.c: the flags of `xrayctl stack`, which prints the stacks that took the most time, or
 * all stacks for a flame graph. */
#include "llvm_compat/stack.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"

static int print_stacks(struct xr_llvm *llvm, struct xr_stack_report *report)
{
	int status = xr_llvm_open(llvm);

	if (status == XR_EXIT_OK)
		status = xr_llvm_check(
			llvm, xr_stack_report_read(report, llvm->reading.trace, &llvm->error));
	if (status != XR_EXIT_OK)
		return status;
	if (report->trie->nodes->len == 1)
		return xr_cli_fail("No instrumented calls were accounted in the input file.");
	if (!llvm->reading.trace->options.in_ticks)
		xr_cli_say("note: times are in nanoseconds, not ticks");
	if (llvm->reading.trace->folded.max_stacks && !report->flame)
		xr_cli_say("note: only the stacks that took the most time are counted and ranked");
	xr_stack_report_write(report, llvm->out);
	return XR_EXIT_OK;
}

int xr_cmd_stack(int argc G_GNUC_UNUSED, char **argv)
{
	static const char *const formats[] = { "human", "flame", NULL };
	static const char *const measures[] = { "time", "count", NULL };
	struct xr_stack_report report = { 0 };
	struct xr_llvm llvm = { 0 };
	gboolean all = FALSE;
	g_autofree char *format = NULL, *measure = NULL;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(&llvm),
		XR_LLVM_MAP(&llvm),
		XR_LLVM_KEEP_GOING(&llvm),
		XR_LLVM_FLAG("per-thread-stacks", 0, &report.per_thread,
			     "One report for each thread"),
		XR_LLVM_FLAG("aggregate-threads", 0, &report.aggregated,
			     "Add up the same stack across threads"),
		XR_LLVM_FLAG("all-stacks", 0, &all, "Every stack, with --stack-format=flame"),
		XR_LLVM_FLAG("all", 0, &all, "The same"),
		XR_LLVM_VALUE("stack-format", 0, &format, "human (the default) or flame", "FORMAT"),
		XR_LLVM_VALUE("aggregation-type", 0, &measure,
			      "For flame: time (self time; the default) or count", "TYPE"),
		{ 0 },
	};
	GOptionContext *context =
		xr_cli_options("[LOG...]", "Show the heaviest stacks, in ticks.", entries);
	int status;

	xr_reading_add_stack_limit(&llvm.reading, context);
	xr_reading_add_selectors(&llvm.reading, context);
	if (!xr_llvm_parse(&llvm, context, entries, argv) ||
	    !xr_cli_choice("--stack-format", format, formats, &report.flame) ||
	    !xr_cli_choice("--aggregation-type", measure, measures, &report.by_count))
		status = XR_EXIT_USAGE;
	else if (report.per_thread && report.aggregated)
		status = xr_cli_usage("give --per-thread-stacks or --aggregate-threads, not both");
	else if (all != report.flame)
		status = xr_cli_usage("--all-stacks and --stack-format=flame go together");
	else
		status = print_stacks(&llvm, &report);
	g_clear_pointer(&report.trie, xr_trie_free);
	return xr_llvm_finish(&llvm, status);
}
