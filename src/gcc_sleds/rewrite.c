#include "gcc_sleds/rewrite.h"

#include "gcc_sleds/assembly.h"
#include "gcc_sleds/attr_list.h"
#include "gcc_sleds/loops.h"
#include "patcher/map.h"

#include <string.h>

/* The other marks, which macros in xrayd-gcc.specs produce. */
#define ARGUMENT_ENTRY_MARK "__xray_log_args__"
#define CUSTOM_EVENT_MARK "/*xray_custom_event*/"
#define TYPED_EVENT_MARK "/*xray_typed_event*/"

#define NOP4 "0x0f, 0x1f, 0x40, 0, "
#define NOP9 "0x66, 0x0f, 0x1f, 0x84, 0, 0, 2, 0, 0"
#define CALL_NEXT "0xe8, 0, 0, 0, 0, "

/* A dormant sled is a `ret`, or a `jmp` over the rest of it, and then these bytes. An event's
 * arguments are in place already, so it has nops where clang would move them. */
static const struct dormant_sled {
	int size_bytes;
	const char *filler;
} dormant_sleds[] = {
	[XR_SLED_ENTRY] = { 11, NOP9 },
	[XR_SLED_EXIT] = { 11, "0x2e, " NOP9 },
	[XR_SLED_TAIL] = { 11, NOP9 },
	[XR_SLED_ENTRY_ARG] = { 11, NOP9 },
	[XR_SLED_CUSTOM_EVENT] = { 17, NOP4 NOP4 CALL_NEXT "0x90, 0x90" },
	[XR_SLED_TYPED_EVENT] = { 22, NOP4 NOP4 NOP4 CALL_NEXT "0x90, 0x90, 0x90" },
};

/* One function's lines. They include its .cold part, which GCC writes before the first .size. */
struct asm_function {
	struct xr_asm_line *declaration; /* ".type NAME, @function" */
	struct xr_asm_line *label;
	struct xr_asm_line *entry_mark;
	struct xr_asm_line *end; /* the line after its last */
	size_t number;		 /* unique in the file */
	bool is_always_instrumented;
};

static bool declares_function(const struct xr_asm_line *line)
{
	const char *operands = xr_asm_operands(line, ".type");

	return operands && g_str_has_suffix(operands, "@function");
}

static bool is_entry_mark(const struct xr_asm_line *line)
{
	return xr_asm_calls(line, "__fentry__") || xr_asm_calls(line, ARGUMENT_ENTRY_MARK);
}

static bool is_return_mark(const struct xr_asm_line *line)
{
	return xr_asm_calls(line, "__return__");
}

static bool is_plain_return(const struct xr_asm_line *line)
{
	const char *operands = xr_asm_operands(line, "ret");

	if (!operands)
		operands = xr_asm_operands(line, "rep ret");
	return operands && (!*operands || *operands == '#');
}

static void replace(struct xr_asm_line *line, char *text)
{
	g_free(line->replacement);
	line->replacement = text;
}

/* Keeps a label on the same line, which -mrecord-mcount refers to. */
static void remove_statement(struct xr_asm_line *line)
{
	replace(line, g_strndup(line->text, (size_t)(line->statement - line->text)));
}

/* The sled starts with a real instruction, so that the assembler gives it a source line. Its
 * address is counted back from its end, because the assembler may pad before a branch.
 *
 * All of a function's map entries go into one section, even those of its .cold part, because
 * readers start a new function id wherever the function changes. The flags "o" and "?" tie that
 * section to the function's own, so that the linker keeps or discards the two together. The gold
 * linker ignores "o" under --gc-sections, so an empty relocation also refers to the entries.
 *
 * The text is one line, because the assembler numbers the lines of inline assembly. */
static void put_sled(const struct asm_function *function, struct xr_asm_line *line,
		     enum xr_sled_kind kind)
{
	g_autofree char *start = g_strdup_printf(".Lxray_function%zu", function->number);
	g_autofree char *end = g_strdup_printf("%s_%td", start, line - function->label);
	GString *text = g_string_new_len(line->text, line->statement - line->text);

	if (kind == XR_SLED_EXIT)
		g_string_append(text, "ret; ");
	else
		g_string_append_printf(text, "jmp %s; ", end);
	g_string_append_printf(text, ".byte %s; %s: ", dormant_sleds[kind].filler, end);
	g_string_append_printf(text, ".pushsection " XR_MAP_SECTION ", \"ao?\", @progbits, %s; ",
			       start);
	g_string_append_printf(text, "%s_map: .quad %s - %d - .; .quad %s - .; ", end, end,
			       dormant_sleds[kind].size_bytes, start);
	g_string_append_printf(text, ".byte %d, %d, %d; .zero 13; .popsection", kind,
			       function->is_always_instrumented, XR_MAP_MAX_VERSION);
	if (line == function->entry_mark)
		g_string_append_printf(text, "; .reloc %s, R_X86_64_NONE, %s_map", start, end);
	replace(line, g_string_free(text, FALSE));
}

/* A return through a thunk (-mfunction-return) is a jump, and so gets a tail call's sled. */
static void put_exit_sled(const struct asm_function *function, struct xr_asm_line *mark)
{
	struct xr_asm_line *next = mark + 1;

	while (next < function->end && next->kind != XR_ASM_INSTRUCTION)
		next++;
	if (next < function->end && is_plain_return(next))
		put_sled(function, next, XR_SLED_EXIT);
	else
		put_sled(function, mark, XR_SLED_TAIL);
}

static bool is_r10_operation(const struct xr_asm_line *line, const char *prefix)
{
	return line->kind == XR_ASM_INSTRUCTION && g_str_has_prefix(line->statement, prefix) &&
	       strstr(line->statement, "r10");
}

/* GCC saves a nested function's static chain, %r10, around the mark. A sled keeps every register,
 * and must see the same stack pointer as the function's exits do. */
static void remove_static_chain_save(const struct asm_function *function)
{
	struct xr_asm_line *push = function->entry_mark - 1;
	struct xr_asm_line *pop = function->entry_mark + 1;

	if (pop < function->end && is_r10_operation(push, "push") && is_r10_operation(pop, "pop")) {
		remove_statement(push);
		remove_statement(pop);
	}
}

static void put_sleds(const struct asm_function *function, bool logs_argument)
{
	replace(function->label,
		g_strdup_printf(".Lxray_function%zu: %s", function->number, function->label->text));
	put_sled(function, function->entry_mark, logs_argument ? XR_SLED_ENTRY_ARG : XR_SLED_ENTRY);
	for (struct xr_asm_line *line = function->entry_mark; line < function->end; line++) {
		if (is_return_mark(line))
			put_exit_sled(function, line);
		else if (line->kind == XR_ASM_INLINE &&
			 g_str_has_prefix(line->statement, CUSTOM_EVENT_MARK))
			put_sled(function, line, XR_SLED_CUSTOM_EVENT);
		else if (line->kind == XR_ASM_INLINE &&
			 g_str_has_prefix(line->statement, TYPED_EVENT_MARK))
			put_sled(function, line, XR_SLED_TYPED_EVENT);
	}
}

/* A naked function is all inline assembly, so its exits have no marks. */
static bool is_naked(const struct asm_function *function)
{
	bool has_inline = false;

	for (const struct xr_asm_line *line = function->entry_mark + 1; line < function->end;
	     line++) {
		if (line->kind == XR_ASM_INSTRUCTION && !xr_asm_operands(line, "nop") &&
		    !xr_asm_operands(line, "ud2"))
			return false;
		has_inline |= line->kind == XR_ASM_INLINE;
	}
	return has_inline;
}

static bool meets_threshold(const struct asm_function *function, uint64_t threshold)
{
	const struct xr_asm_line *body = function->entry_mark + 1;
	uint64_t instructions = 0;

	for (const struct xr_asm_line *line = body; line < function->end; line++)
		instructions += (line->kind == XR_ASM_INSTRUCTION && !is_return_mark(line)) ||
				line->kind == XR_ASM_INLINE;
	return instructions >= threshold || xr_has_loop(body, (size_t)(function->end - body));
}

static void rewrite_function(struct asm_function *function, const struct xr_sled_rules *rules)
{
	g_autofree char *symbol = xr_asm_symbol(xr_asm_operands(function->declaration, ".type"));
	enum xr_attr attr = xr_attr_list_find(rules->attr_list, symbol);
	bool logs_argument = attr == XR_ATTR_ALWAYS_WITH_ARGUMENT ||
			     xr_asm_calls(function->entry_mark, ARGUMENT_ENTRY_MARK);

	remove_static_chain_save(function);
	if (attr == XR_ATTR_NEVER || is_naked(function))
		return;
	function->is_always_instrumented = attr != XR_ATTR_UNLISTED;
	if (function->is_always_instrumented || logs_argument ||
	    meets_threshold(function, rules->threshold))
		put_sleds(function, logs_argument);
}

void xr_rewrite_marks(GArray *lines, const struct xr_sled_rules *rules)
{
	struct xr_asm_line *first = (struct xr_asm_line *)lines->data;
	struct asm_function function = { 0 };

	/* Some marks get no sled. A C++ thunk, for one, has a return mark but no entry mark. */
	for (guint i = 0; i < lines->len; i++) {
		if (is_entry_mark(&first[i]) || is_return_mark(&first[i]))
			remove_statement(&first[i]);
	}
	for (guint i = 0; i < lines->len; i++) {
		struct xr_asm_line *line = &first[i];

		if (function.entry_mark && xr_asm_operands(line, ".size")) {
			function.end = line;
			rewrite_function(&function, rules);
			function = (struct asm_function){ 0 };
		} else if (function.entry_mark) {
			continue; /* its .cold part is declared as a function too */
		} else if (declares_function(line)) {
			function = (struct asm_function){ .declaration = line, .number = i };
		} else if (function.declaration && !function.label && line->kind == XR_ASM_LABEL) {
			function.label = line;
		} else if (function.label && is_entry_mark(line)) {
			function.entry_mark = line;
		}
	}
}
