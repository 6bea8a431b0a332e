#include "export/html/diff.h"

#include "analysis/merge.h"
#include "export/html/document.h"
#include "wording/changes.h"
#include "wording/filter.h"

/* A line of a side's merged tree. Its function is an index into that side's struct xr_runs. */
struct stack {
	uint32_t depth;
	uint32_t function; /* UINT32_MAX for folded stacks */
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns;
};

/* A stack on both sides, in the mean run of each. Its key is a struct xr_compared, or xr_folded. */
struct stack_pair {
	struct xr_node node;
	double calls[XR_SIDES];
	double total_ns[XR_SIDES];
	double self_ns[XR_SIDES];
};

GArray *xr_diff_page_read_stacks(struct xr_trace *trace, GError **error)
{
	struct xr_trie *trie = xr_merge_new();
	GArray *stacks = xr_merge_read(trie, trace, error)
				 ? g_array_new(FALSE, FALSE, sizeof(struct stack))
				 : NULL;

	for (const struct xr_branch *branch = xr_trie_next(trie->root, trie->root);
	     stacks && branch; branch = xr_trie_next(trie->root, &branch->node)) {
		const struct xr_function *function = xr_branch_function(branch);
		const struct stack stack = { branch->node.depth,
					     function == &xr_folded ? UINT32_MAX : function->index,
					     branch->calls, branch->total_ns, branch->self_ns };

		g_array_append_val(stacks, stack);
	}
	xr_trie_free(trie);
	return stacks;
}

static void add_side(struct xr_trie *trie, const struct xr_diff_page *page, enum xr_side side)
{
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	double runs = page->comparison->sides[side].count;

	g_ptr_array_add(path, trie->root);
	for (unsigned i = 0; i < page->stacks[side]->len; i++) {
		const struct stack *stack = &g_array_index(page->stacks[side], struct stack, i);
		const void *compared = xr_comparison_find(page->comparison, side, stack->function);
		struct stack_pair *pair = xr_trie_child(trie, path->pdata[stack->depth - 1],
							compared ? compared : &xr_folded);

		pair->calls[side] += (double)stack->calls / runs;
		pair->total_ns[side] += (double)stack->total_ns / runs;
		pair->self_ns[side] += (double)stack->self_ns / runs;
		((struct stack_pair *)trie->root)->total_ns[side] += (double)stack->self_ns / runs;
		g_ptr_array_set_size(path, (int)stack->depth);
		g_ptr_array_add(path, pair);
	}
}

static unsigned place_of(struct xr_document *document, const struct xr_compared *compared)
{
	g_autofree char *name = xr_changes_name(compared);

	return xr_document_name(document, compared, name, compared->entry->names->short_name);
}

static uint64_t weight_ns(const struct stack_pair *pair)
{
	return (uint64_t)MAX(pair->total_ns[XR_BEFORE], pair->total_ns[XR_AFTER]);
}

static void write_times(struct xr_document *document, const double *times_ns)
{
	for (int side = 0; side < XR_SIDES; side++)
		xr_document_number(document, NULL, (uint64_t)(times_ns[side] + 0.5));
}

static void write_stack(struct xr_document *document, const struct stack_pair *pair)
{
	xr_document_number(document, NULL, pair->node.depth);
	xr_document_number(document, NULL,
			   pair->node.key == &xr_folded ? xr_document_function(document, &xr_folded)
							: place_of(document, pair->node.key));
	for (int side = 0; side < XR_SIDES; side++)
		xr_document_real(document, NULL, pair->calls[side]);
	write_times(document, pair->total_ns);
	write_times(document, pair->self_ns);
}

static void write_stacks(struct xr_document *document, const struct xr_diff_page *page)
{
	struct xr_trie *trie = xr_trie_new(sizeof(struct stack_pair));
	g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (enum xr_side side = 0; side < XR_SIDES; side++)
		add_side(trie, page, side);
	for (unsigned i = 1; i < trie->nodes->len; i++)
		g_array_append_vals(weights, &(uint64_t){ weight_ns(trie->nodes->pdata[i]) }, 1);

	uint64_t least_ns = xr_document_least_weight(weights);

	xr_document_number(document, "leastStack", least_ns);
	xr_document_open(document, "stacksTotal", '[');
	write_times(document, ((struct stack_pair *)trie->root)->total_ns);
	xr_document_close(document, ']');
	xr_document_open(document, "stacks", '[');
	for (const struct stack_pair *pair = xr_trie_next(trie->root, trie->root); pair;
	     pair = xr_trie_next(trie->root, &pair->node))
		if (weight_ns(pair) >= least_ns)
			write_stack(document, pair);
	xr_document_close(document, ']');
	xr_trie_free(trie);
}

static void write_change(struct xr_document *document, const struct xr_diff_page *page,
			 const struct xr_change *change)
{
	const struct xr_change_text text = xr_change_describe(page->comparison, change);

	place_of(document, change->compared);
	xr_document_open(document, NULL, '{');
	for (int side = 0; side < XR_SIDES; side++)
		xr_document_real(document, xr_side_names[side], change->values[side]);
	xr_document_text(document, "change", text.change.text);
	xr_document_text(document, "noise", text.noise.text);
	xr_document_text(document, "calls", text.calls.text);
	xr_document_text(document, "verdict", xr_verdict_names[change->verdict]);
	xr_document_text(document, "remarks", text.remarks.text);
	xr_document_close(document, '}');
}

static void write_gate(struct xr_document *document, const struct xr_diff_page *page)
{
	static const char *const outcomes[] = {
		[XR_GATE_PASSED] = "passed",
		[XR_GATE_PASSED_IN_DOUBT] = "doubtful",
		[XR_GATE_UNDECIDED] = "undecided",
		[XR_GATE_FAILED] = "failed",
	};

	xr_document_open(document, "gate", '{');
	xr_document_text(document, "outcome", outcomes[page->outcome]);
	xr_document_open(document, "rules", '[');
	for (unsigned i = 0; i < page->gate_rules->len; i++)
		xr_document_text(document, NULL,
				 g_array_index(page->gate_rules, struct xr_rule, i).text);
	xr_document_close(document, ']');
	xr_document_texts(document, "findings", page->findings);
	xr_document_close(document, '}');
}

void xr_diff_page_write(const struct xr_diff_page *page, struct xr_output *out)
{
	struct xr_document *document = xr_document_new("diff");
	g_autoptr(GPtrArray) summary =
		xr_changes_summary(page->comparison, page->rule, page->changes);
	g_autofree char *filter = xr_selection_flags(page->selection);
	g_autofree char *title =
		g_strdup_printf("%s to %s", page->inputs[XR_BEFORE], page->inputs[XR_AFTER]);

	xr_document_text(document, "title", title);
	xr_document_text(document, "filter", filter);
	xr_document_texts(document, "summary", summary);
	xr_document_texts(document, "notes", page->notes);
	if (page->gate_rules->len)
		write_gate(document, page);
	xr_document_text(document, "metric", xr_metric_names[page->rule->metric]);
	xr_document_open(document, "functions", '[');
	for (unsigned i = 0; i < page->changes->len; i++)
		write_change(document, page, &g_array_index(page->changes, struct xr_change, i));
	xr_document_close(document, ']');
	if (page->stacks[XR_BEFORE] && page->stacks[XR_AFTER])
		write_stacks(document, page);
	xr_document_finish(document, out);
}
