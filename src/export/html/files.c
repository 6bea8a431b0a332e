#include "export/html/files.h"

/* For each file in XR_PAGE_FILES, its path and then its text. An empty path ends the list. */
__asm__(".pushsection .rodata\n"
	"xr_page_files:\n"
	".irp file, " XR_PAGE_FILES "\n"
	".asciz \"\\file\"\n"
	".incbin \"" XR_PAGE_ROOT "/\\file\"\n"
	".byte 0\n"
	".endr\n"
	".byte 0\n"
	".popsection");

__attribute__((visibility("hidden"))) extern const char xr_page_files[];

static const char *next_string(const char *string)
{
	return string + strlen(string) + 1;
}

static void write_each(struct xr_output *out, const char *suffix,
		       void (*write)(struct xr_output *, const char *path, const char *text))
{
	for (const char *path = xr_page_files; *path; path = next_string(next_string(path)))
		if (g_str_has_suffix(path, suffix))
			write(out, path, next_string(path));
}

static void write_text(struct xr_output *out, const char *path G_GNUC_UNUSED, const char *text)
{
	xr_output_text(out, text);
}

/* The import map gives each module a data: URL, so the modules need no bundler. */
static void write_module(struct xr_output *out, const char *path, const char *text)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));

	xr_output_printf(out, "\"page/%s\":\"data:text/javascript;base64,%s\",\n",
			 strrchr(path, '/') + 1, encoded);
}

void xr_page_files_write(struct xr_output *out)
{
	write_each(out, ".html", write_text);
	xr_output_text(out, "<style>\n");
	write_each(out, ".css", write_text);
	xr_output_text(out, "</style>\n<script type=\"importmap\">{\"imports\":{\n");
	write_each(out, ".js", write_module);
	xr_output_text(out, "\"start\":\"data:text/javascript,import'page/main.js'\"}}</script>\n"
			    "<script type=\"module\">import 'start';</script>\n");
}
