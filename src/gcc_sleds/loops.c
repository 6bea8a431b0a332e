/* A backward jump proves nothing, since GCC moves unlikely code to the end and jumps back from it.
 * So this looks for a cycle in the graph whose nodes are the lines: it removes lines that no other
 * leads to, and any that remain are in a loop or after one. */
#include "gcc_sleds/loops.h"

#include <string.h>

struct flow_node {
	struct flow_node *successors[2]; /* the next line and a jump's target; either may be NULL */
	unsigned predecessors;
};

static bool falls_through(const struct xr_asm_line *line)
{
	return !xr_asm_operands(line, "jmp") && !xr_asm_operands(line, "notrack jmp") &&
	       !xr_asm_operands(line, "ret") && !xr_asm_operands(line, "rep ret") &&
	       !xr_asm_operands(line, "ud2");
}

static struct flow_node *jump_target(const struct xr_asm_line *line, GHashTable *labels)
{
	if (line->kind != XR_ASM_INSTRUCTION || *line->statement != 'j')
		return NULL;

	const char *operand = line->statement + strcspn(line->statement, " \t");
	g_autofree char *label = xr_asm_symbol(operand + strspn(operand, " \t"));

	return g_hash_table_lookup(labels, label);
}

static void link_nodes(const struct xr_asm_line *lines, size_t count, struct flow_node *nodes)
{
	g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < count; i++) {
		if (lines[i].kind == XR_ASM_LABEL)
			g_hash_table_insert(labels, xr_asm_symbol(lines[i].text), &nodes[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && falls_through(&lines[i]))
			nodes[i].successors[0] = &nodes[i + 1];
		nodes[i].successors[1] = jump_target(&lines[i], labels);
		for (size_t j = 0; j < G_N_ELEMENTS(nodes->successors); j++) {
			if (nodes[i].successors[j])
				nodes[i].successors[j]->predecessors++;
		}
	}
}

bool xr_has_loop(const struct xr_asm_line *lines, size_t count)
{
	g_autofree struct flow_node *nodes = g_new0(struct flow_node, count);
	g_autoptr(GPtrArray) removed = g_ptr_array_new();

	link_nodes(lines, count, nodes);
	for (size_t i = 0; i < count; i++) {
		if (nodes[i].predecessors == 0)
			g_ptr_array_add(removed, &nodes[i]);
	}
	for (guint i = 0; i < removed->len; i++) {
		const struct flow_node *node = g_ptr_array_index(removed, i);

		for (size_t j = 0; j < G_N_ELEMENTS(node->successors); j++) {
			if (node->successors[j] && --node->successors[j]->predecessors == 0)
				g_ptr_array_add(removed, node->successors[j]);
		}
	}
	return removed->len < count;
}
