#include "llvm_compat/stack.h"

#include "analysis/folding.h"
#include "analysis/merge.h"
#include "llvm_compat/stats.h"
#include "util/quote.h"
#include "util/text.h"

#include <inttypes.h>

enum {
	TOP = 10,
	NAME_COLUMNS = 60,
	HAD_CALLEE = 1, /* a bit in a call's `user`; the other bits are its node's address */
};

enum measure {
	TICKS,
	COUNT,
	MEASURES
};

/* One distinct stack. In the trie, the root's children are threads, keyed by tid. The nodes below
 * them are keyed by function. */
struct stack_node {
	struct xr_branch branch;  /* its times are in ticks */
	uint64_t leaf[MEASURES];  /* sums over the calls that had no callee */
	uint64_t inner[MEASURES]; /* sums over the other calls */
};

static void enter_stack(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_stack_report *report = data;
	struct xr_call *caller = xr_call_parent(call);
	struct xr_node *parent;

	if (caller) {
		parent = (struct xr_node *)(caller->user & ~(uint64_t)HAD_CALLEE);
		caller->user |= HAD_CALLEE;
	} else {
		parent = xr_trie_child(report->trie, report->trie->root,
				       GUINT_TO_POINTER(report->aggregated ? 0 : thread->tid));
		((struct xr_branch *)parent)->open_calls = 1; /* so that it is never folded */
	}

	struct xr_branch *branch = xr_trie_child(report->trie, parent, call->function);

	branch->open_calls++;
	call->user = (uintptr_t)branch;
	xr_folding_check(report->trie, thread);
}

static void leave_stack(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			struct xr_call *call)
{
	struct stack_node *stack = (struct stack_node *)(call->user & ~(uint64_t)HAD_CALLEE);
	uint64_t *sums = call->user & HAD_CALLEE ? stack->inner : stack->leaf;

	stack->branch.open_calls--;
	stack->branch.self_ns += call->self_ns + call->hidden_ns;
	if (call->flags & xr_llvm_uncounted(true))
		return;
	sums[TICKS] += xr_call_duration_ns(call);
	sums[COUNT]++;
	stack->branch.calls++;
}

bool xr_stack_report_read(struct xr_stack_report *report, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { enter_stack, .exit = leave_stack };

	report->trie = xr_merge_new_sized(sizeof(struct stack_node));
	if (!xr_calls_read(trace, &visitor, report, error))
		return false;
	xr_merge_note_folding(report->trie, trace);
	return true;
}

static const char *name_of(const struct xr_node *node)
{
	return ((const struct xr_function *)node->key)->name;
}

static void print_stack(struct xr_output *out, const struct stack_node *leaf)
{
	g_autoptr(GPtrArray) path = g_ptr_array_new(); /* from the leaf up */

	for (const struct xr_node *node = &leaf->branch.node; node->depth > 1; node = node->parent)
		g_ptr_array_add(path, (void *)node);
	xr_output_printf(out, "%-5s %-*s %12s %16s\n", "lvl", NAME_COLUMNS, "function", "count",
			 "sum");
	for (unsigned level = 0; level < path->len; level++) {
		const struct stack_node *stack = path->pdata[path->len - 1 - level];
		const uint64_t *sums = stack == leaf ? leaf->leaf : stack->inner;
		g_autofree char *name = xr_text_safe(name_of(&stack->branch.node));

		xr_text_fit(name, NAME_COLUMNS);
		xr_output_printf(out, "#%-4u %s%*s %12" PRIu64 " %16" PRIu64 "\n", level, name,
				 NAME_COLUMNS - (int)xr_text_columns(name), "", sums[COUNT],
				 sums[TICKS]);
	}
}

static void print_top(struct xr_output *out, const struct xr_node *root, enum measure measure)
{
	const struct stack_node *top[TOP + 1];
	size_t count = 0;

	for (const struct stack_node *stack = xr_trie_next(root, root); stack;
	     stack = xr_trie_next(root, &stack->branch.node)) {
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

	for (const struct stack_node *stack = xr_trie_next(root, root); stack;
	     stack = xr_trie_next(root, &stack->branch.node))
		unique += stack->leaf[COUNT] > 0;
	xr_output_printf(out, "\nUnique Stacks: %" PRIu64 "\n", unique);
	print_top(out, root, TICKS);
	print_top(out, root, COUNT);
}

static void print_flame(const struct xr_stack_report *report, struct xr_output *out)
{
	const struct xr_node *root = report->trie->root;
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* by depth */

	for (const struct stack_node *stack = xr_trie_next(root, root); stack && !out->failed;
	     stack = xr_trie_next(root, &stack->branch.node)) {
		uint32_t depth = stack->branch.node.depth;

		g_array_set_size(lengths, depth + 1);
		g_string_truncate(line, g_array_index(lengths, size_t, depth - 1));
		if (depth > 1) {
			g_autofree char *name = xr_quote_folded(name_of(&stack->branch.node));

			g_string_append_printf(line, "%s;", name);
			xr_output_write(out, line->str, line->len);
			xr_output_printf(out, " %" PRIu64 "\n",
					 !report->by_count ? stack->branch.self_ns
							   : stack->branch.calls);
		} else if (!report->aggregated) {
			g_string_printf(line, "thread_%u;",
					GPOINTER_TO_UINT(stack->branch.node.key));
		}
		g_array_index(lengths, size_t, depth) = line->len;
	}
}

void xr_stack_report_write(const struct xr_stack_report *report, struct xr_output *out)
{
	const GPtrArray *nodes = report->trie->nodes;

	if (report->flame)
		print_flame(report, out);
	else if (!report->per_thread)
		print_summary(out, report->trie->root);
	for (unsigned i = 0; !report->flame && report->per_thread && i < nodes->len; i++) {
		const struct xr_node *node = nodes->pdata[i];

		if (node->depth != 1)
			continue;
		xr_output_printf(out, "Thread %u:\n", GPOINTER_TO_UINT(node->key));
		print_summary(out, node);
		xr_output_text(out, "\n");
	}
}
