/* llvm_stack.c: xrayctl stack: the heaviest stacks, or all of them for a flame graph. */
#include "util/quote.h"
#include "util/text.h"
#include "util/trie.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"

#include <inttypes.h>

enum {
	TOP = 10,
	NAME_COLUMNS = 60,
	HAD_CALLEE = 1, /* in a call's `user`, beside its node's address */
};

enum measure {
	TICKS,
	COUNT,
	MEASURES
};

/* The root's children stand for threads, keyed by tid. Below them, keys are functions. */
struct stack {
	struct xr_node node;
	uint64_t leaf[MEASURES];  /* of the calls that called nothing */
	uint64_t inner[MEASURES]; /* of the others */
	uint64_t self_ticks;
};

struct stacks {
	struct xr_llvm llvm;
	struct xr_trie *trie;
	gboolean per_thread;
	gboolean aggregated;
	gboolean all;
	int flame;
	int measure;
};

static void enter_stack(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct stacks *stacks = data;
	struct xr_call *caller = xr_call_parent(call);
	struct xr_node *parent;

	if (caller) {
		parent = (struct xr_node *)(caller->user & ~(uint64_t)HAD_CALLEE);
		caller->user |= HAD_CALLEE;
	} else {
		parent = xr_trie_child(stacks->trie, stacks->trie->root,
				       GUINT_TO_POINTER(stacks->aggregated ? 0 : thread->tid));
	}
	call->user = (uintptr_t)xr_trie_child(stacks->trie, parent, call->function);
}

static void leave_stack(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			struct xr_call *call)
{
	struct stack *stack = (struct stack *)(call->user & ~(uint64_t)HAD_CALLEE);
	uint64_t *sums = call->user & HAD_CALLEE ? stack->inner : stack->leaf;

	stack->self_ticks += call->self_ns + call->hidden_ns;
	if (call->flags & xr_llvm_uncounted(true))
		return;
	sums[TICKS] += xr_call_duration_ns(call);
	sums[COUNT]++;
}

static const char *name_of(const struct xr_node *node)
{
	return ((const struct xr_function *)node->key)->name;
}

static void print_stack(struct xr_output *out, const struct stack *leaf)
{
	g_autoptr(GPtrArray) path = g_ptr_array_new(); /* from the leaf up */

	for (const struct xr_node *node = &leaf->node; node->depth > 1; node = node->parent)
		g_ptr_array_add(path, (void *)node);
	xr_output_printf(out, "%-5s %-*s %12s %16s\n", "lvl", NAME_COLUMNS, "function", "count",
			 "sum");
	for (unsigned level = 0; level < path->len; level++) {
		const struct stack *stack = path->pdata[path->len - 1 - level];
		const uint64_t *sums = stack == leaf ? leaf->leaf : stack->inner;
		g_autofree char *name = xr_text_safe(name_of(&stack->node));

		xr_text_fit(name, NAME_COLUMNS);
		xr_output_printf(out, "#%-4u %s%*s %12" PRIu64 " %16" PRIu64 "\n", level, name,
				 NAME_COLUMNS - (int)xr_text_columns(name), "", sums[COUNT],
				 sums[TICKS]);
	}
}

static void print_top(struct xr_output *out, const struct xr_node *root, enum measure measure)
{
	const struct stack *top[TOP + 1];
	size_t count = 0;

	for (const struct stack *stack = xr_trie_next(root, root); stack;
	     stack = xr_trie_next(root, &stack->node)) {
		size_t at = count;

		if (!stack->leaf[COUNT])
			continue;
		for (; at > 0 && top[at - 1]->leaf[measure] <= stack->leaf[measure]; at--)
			top[at] = top[at - 1];
		top[at] = stack;
		count += count < TOP;
	}
	xr_output_printf(out, "Top %d Stacks by leaf %s:\n\n", TOP,
			 measure == TICKS ? "sum" : "count");
	for (size_t i = 0; i < count; i++) {
		xr_output_printf(out, "%s: %" PRIu64 "\n", measure == TICKS ? "Sum" : "Count",
				 top[i]->leaf[measure]);
		print_stack(out, top[i]);
		xr_output_text(out, "\n");
	}
	xr_output_text(out, "\n");
}

static void print_summary(struct xr_output *out, const struct xr_node *root)
{
	uint64_t unique = 0;

	for (const struct stack *stack = xr_trie_next(root, root); stack;
	     stack = xr_trie_next(root, &stack->node))
		unique += stack->leaf[COUNT] > 0;
	xr_output_printf(out, "\nUnique Stacks: %" PRIu64 "\n", unique);
	print_top(out, root, TICKS);
	print_top(out, root, COUNT);
}

static void print_flame(const struct stacks *stacks)
{
	const struct xr_node *root = stacks->trie->root;
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* by depth */

	for (const struct stack *stack = xr_trie_next(root, root);
	     stack && !stacks->llvm.out->failed; stack = xr_trie_next(root, &stack->node)) {
		uint32_t depth = stack->node.depth;

		g_array_set_size(lengths, depth + 1);
		g_string_truncate(line, g_array_index(lengths, size_t, depth - 1));
		if (depth > 1) {
			g_autofree char *name = xr_quote_folded(name_of(&stack->node));

			g_string_append_printf(line, "%s;", name);
			xr_output_write(stacks->llvm.out, line->str, line->len);
			xr_output_printf(stacks->llvm.out, " %" PRIu64 "\n",
					 stacks->measure == TICKS
						 ? stack->self_ticks
						 : stack->leaf[COUNT] + stack->inner[COUNT]);
		} else if (!stacks->aggregated) {
			g_string_printf(line, "thread_%u;", GPOINTER_TO_UINT(stack->node.key));
		}
		g_array_index(lengths, size_t, depth) = line->len;
	}
}

static int print_stacks(struct stacks *stacks)
{
	static const struct xr_call_visitor visitor = { enter_stack, .exit = leave_stack };
	struct xr_output *out = stacks->llvm.out;
	int status = xr_reading_calls(&stacks->llvm.reading, &visitor, stacks);
	const GPtrArray *nodes = stacks->trie->nodes;

	if (status != XR_EXIT_OK)
		return status;
	if (nodes->len == 1)
		return xr_cli_fail("No instrumented calls were accounted in the input file.");
	if (!stacks->llvm.reading.trace->options.in_ticks)
		xr_cli_say("note: times are in nanoseconds, not ticks");
	if (stacks->flame)
		print_flame(stacks);
	else if (!stacks->per_thread)
		print_summary(out, stacks->trie->root);
	for (unsigned i = 0; !stacks->flame && stacks->per_thread && i < nodes->len; i++) {
		const struct xr_node *node = nodes->pdata[i];

		if (node->depth != 1)
			continue;
		xr_output_printf(out, "Thread %u:\n", GPOINTER_TO_UINT(node->key));
		print_summary(out, node);
		xr_output_text(out, "\n");
	}
	return XR_EXIT_OK;
}

static int check_flags(const struct stacks *stacks)
{
	if (stacks->per_thread && stacks->aggregated)
		return xr_cli_usage("give --per-thread-stacks or --aggregate-threads, not both");
	if (stacks->all != stacks->flame)
		return xr_cli_usage("--all-stacks and --stack-format=flame go together");
	return XR_EXIT_OK;
}

int xr_cmd_stack(int argc G_GNUC_UNUSED, char **argv)
{
	static const char *const formats[] = { "human", "flame", NULL };
	static const char *const measures[] = { "time", "count", NULL };
	struct stacks stacks = { .trie = xr_trie_new(sizeof(struct stack)) };
	struct xr_llvm *llvm = &stacks.llvm;
	g_autofree char *format = NULL, *measure = NULL;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(llvm),
		XR_LLVM_MAP(llvm),
		XR_LLVM_KEEP_GOING(llvm),
		XR_LLVM_FLAG("per-thread-stacks", 0, &stacks.per_thread,
			     "One report for each thread"),
		XR_LLVM_FLAG("aggregate-threads", 0, &stacks.aggregated,
			     "Add up the same stack across threads"),
		XR_LLVM_FLAG("all-stacks", 0, &stacks.all,
			     "Every stack, with --stack-format=flame"),
		XR_LLVM_FLAG("all", 0, &stacks.all, "The same"),
		XR_LLVM_VALUE("stack-format", 0, &format, "human (the default) or flame", "FORMAT"),
		XR_LLVM_VALUE("aggregation-type", 0, &measure,
			      "For flame: time (self time; the default) or count", "TYPE"),
		{ 0 },
	};
	GOptionContext *context =
		xr_cli_options("[LOG...]", "Show the heaviest stacks, in ticks.", entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_selectors(&llvm->reading, context);
	if (xr_llvm_parse(llvm, context, entries, argv) &&
	    xr_cli_choice("--stack-format", format, formats, &stacks.flame) &&
	    xr_cli_choice("--aggregation-type", measure, measures, &stacks.measure))
		status = check_flags(&stacks);
	if (status == XR_EXIT_OK)
		status = xr_llvm_open(llvm);
	if (status == XR_EXIT_OK)
		status = print_stacks(&stacks);
	xr_trie_free(stacks.trie);
	return xr_llvm_finish(llvm, status);
}
