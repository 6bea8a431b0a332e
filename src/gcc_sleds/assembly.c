#include "gcc_sleds/assembly.h"

#include <string.h>

#define BLANKS " \t"
#define SYMBOL_ENDS BLANKS ":,@[]()#"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static const char *skip_prefix(const char *text, const char *prefix)
{
	return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : text;
}

static struct xr_asm_line parse_line(const char *text, bool is_inline)
{
	/* GCC up to 14 puts this label on the same line as the call of __fentry__. */
	struct xr_asm_line line = { text, skip_blanks(skip_prefix(text, "1:\t")), NULL,
				    XR_ASM_INSTRUCTION };

	if (!*line.statement || *line.statement == '#')
		line.kind = XR_ASM_COMMENT;
	else if (is_inline)
		line.kind = XR_ASM_INLINE;
	else if (text[strcspn(text, SYMBOL_ENDS)] == ':' && line.statement == text)
		line.kind = XR_ASM_LABEL;
	else if (*line.statement == '.')
		line.kind = XR_ASM_DIRECTIVE;
	return line;
}

static void clear_line(void *line)
{
	g_free(((struct xr_asm_line *)line)->replacement);
}

GArray *xr_asm_parse(char *text, size_t size_bytes)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct xr_asm_line));
	bool is_inline = false;

	g_array_set_clear_func(lines, clear_line);
	for (char *start = text, *end; start < text + size_bytes; start = end + 1) {
		end = strchrnul(start, '\n');
		*end = '\0';
		/* GCC brackets inline assembly with these two comments. */
		if (strcmp(start, "#APP") == 0)
			is_inline = true;
		else if (strcmp(start, "#NO_APP") == 0)
			is_inline = false;

		struct xr_asm_line line = parse_line(start, is_inline);

		g_array_append_val(lines, line);
	}
	return lines;
}

void xr_asm_write(const GArray *lines, FILE *stream)
{
	for (guint i = 0; i < lines->len; i++) {
		const struct xr_asm_line *line = &g_array_index(lines, struct xr_asm_line, i);

		fputs(line->replacement ? line->replacement : line->text, stream);
		putc('\n', stream);
	}
}

const char *xr_asm_operands(const struct xr_asm_line *line, const char *mnemonic)
{
	const char *rest = skip_prefix(line->statement, mnemonic);

	if (line->kind != XR_ASM_INSTRUCTION && line->kind != XR_ASM_DIRECTIVE)
		return NULL;
	return rest != line->statement && (!*rest || strchr(BLANKS, *rest)) ? skip_blanks(rest)
									    : NULL;
}

bool xr_asm_calls(const struct xr_asm_line *line, const char *symbol)
{
	const char *target = xr_asm_operands(line, "call");

	if (!target)
		return false;
	target = skip_prefix(skip_prefix(skip_prefix(target, "*"), "["), "QWORD PTR ");
	return g_str_has_prefix(target, symbol) && strcspn(target, SYMBOL_ENDS) == strlen(symbol);
}

char *xr_asm_symbol(const char *text)
{
	/* GCC 16 quotes symbols in Intel syntax. */
	text = skip_prefix(text, "\"");
	return g_strndup(text, strcspn(text, SYMBOL_ENDS "\""));
}
