/* assembly.h: a file of x86-64 assembly as GCC writes it, split into lines that can be replaced.
 * It reads both AT&T and Intel syntax. It relies on GCC's layout, which is one statement on each
 * line, so it does not interpret the inline assembly that a programmer wrote. */
#ifndef XR_GCC_SLEDS_ASSEMBLY_H
#define XR_GCC_SLEDS_ASSEMBLY_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum xr_asm_kind {
	XR_ASM_COMMENT, /* or an empty line */
	XR_ASM_DIRECTIVE,
	XR_ASM_LABEL,
	XR_ASM_INSTRUCTION,
	XR_ASM_INLINE, /* any line of inline assembly, except a comment that starts with '#' */
};

struct xr_asm_line {
	const char *text;
	const char *statement; /* `text` without its indentation, and without a leading "1:" */
	char *replacement;     /* if not NULL, it is written in place of `text`, and freed later */
	enum xr_asm_kind kind;
};

/* Splits `text`, which it modifies and which must outlive the result. Returns a GArray of struct
 * xr_asm_line. */
GArray *xr_asm_parse(char *text, size_t size_bytes);

/* The caller checks the stream for errors. */
void xr_asm_write(const GArray *lines, FILE *stream);

/* If the line is this instruction or directive of the compiler's, returns its operands, which may
 * be empty. Otherwise returns NULL. */
const char *xr_asm_operands(const struct xr_asm_line *line, const char *mnemonic);

/* Whether the line calls `symbol`, directly or through the PLT or the GOT. */
bool xr_asm_calls(const struct xr_asm_line *line, const char *symbol);

/* Returns the symbol that `text` starts with. The caller frees it. */
char *xr_asm_symbol(const char *text);

#endif
