#include "xrayctl/commands/skip_list.h"

#include "util/output.h"
#include "xrayctl/ui/cli.h"

/* Appends a pattern that matches `name`. Characters in `special` get a backslash.
 * Control characters, and a '#' that would start a comment, become the wildcard `any`. */
static void append_pattern(GString *out, const char *name, const char *special, const char *any)
{
	for (const char *at = name; *at; at++) {
		if (g_ascii_iscntrl(*at) || (*at == '#' && (at == name || at[-1] == ' '))) {
			g_string_append(out, any);
			continue;
		}
		if (strchr(special, *at))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
	}
}

static int write_list(const char *path, const GPtrArray *chosen, const char *reason,
		      bool for_compiler)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	unsigned listed = 0;

	if (!path)
		return XR_EXIT_OK;
	g_string_printf(out, "# %s, for %s\n%s", reason,
			for_compiler
				? "clang -fxray-attr-list=FILE or gcc -Wa,--xray-attr-list=FILE"
				: "XRAYD_OPTIONS=skip=@FILE",
			for_compiler ? "[never]\n" : "");
	for (unsigned i = 0; i < chosen->len; i++) {
		const struct xr_function *function = chosen->pdata[i];

		if (!*function->symbol)
			continue;
		listed++;
		if (for_compiler) {
			g_string_append(out, "fun:");
			append_pattern(out, function->symbol, "\\*?[]{}().+^$|", "*");
		} else {
			append_pattern(out, function->names->short_name, "\\*?[", "?");
			append_pattern(out, function->tags, "", "?");
		}
		g_string_append_c(out, '\n');
	}

	struct xr_output *file = xr_output_open(path, &error);

	if (file)
		xr_output_text(file, out->str);
	if (!file || !xr_output_close(file, true, &error))
		return xr_cli_fail("%s", error->message);
	xr_cli_say("wrote %u function%s to %s%s", listed, listed == 1 ? "" : "s", path,
		   listed < chosen->len ? "; those with no symbol cannot be listed" : "");
	return XR_EXIT_OK;
}

int xr_skip_list_write(const struct xr_trace *trace, const struct xr_profile *profile,
		       const char *skip_path, const char *attr_path)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (unsigned i = 0; i < trace->functions->len; i++)
		if (((struct xr_function *)trace->functions->pdata[i])->muted)
			g_ptr_array_add(chosen, trace->functions->pdata[i]);

	const char *reason =
		chosen->len ? "Functions that the budget muted" : "The hottest short functions";

	if (!chosen->len)
		xr_profile_find_hot_short(profile, chosen);

	int status = write_list(skip_path, chosen, reason, false);

	return status ? status : write_list(attr_path, chosen, reason, true);
}
