#include "xrayctl/commands/llvm.h"

#include "common/units.h"
#include "xrayctl/ui/caveats.h"

static const GOptionEntry *find_entry(const GOptionEntry *entries, const char *name)
{
	g_autofree char *underscored = g_strdelimit(g_strdup(name), "-", '_');
	g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');

	for (; entries->long_name; entries++)
		if (strcmp(entries->long_name, underscored) == 0 ||
		    strcmp(entries->long_name, dashed) == 0 ||
		    (*name && name[0] == entries->short_name && !name[1]))
			return entries;
	return NULL;
}

static bool set_boolean(const GOptionEntry *entry, const char *value)
{
	bool is_on = true;

	if (value && xr_parse_switch(value, &is_on)) {
		xr_cli_usage("--%s takes true or false, not '%s'", entry->long_name, value);
		return false;
	}
	*(gboolean *)entry->arg_data = is_on != !!(entry->flags & G_OPTION_FLAG_REVERSE);
	return true;
}

/* Sets the boolean flags, and copies the other arguments to `words` in the form that GLib parses.
 */
static bool translate_arguments(const GOptionEntry *entries, char **argv, GPtrArray *words)
{
	g_ptr_array_add(words, g_strdup(*argv++));
	for (; *argv && strcmp(*argv, "--") != 0; argv++) {
		if (argv[0][0] != '-' || !argv[0][1] || strcmp(*argv, "-h") == 0) {
			g_ptr_array_add(words, g_strdup(*argv));
			continue;
		}

		const char *bare = *argv + (argv[0][1] == '-' ? 2 : 1);
		g_autofree char *name = g_strndup(bare, strcspn(bare, "="));
		const char *value = bare[strlen(name)] ? bare + strlen(name) + 1 : NULL;
		const GOptionEntry *entry = find_entry(entries, name);

		if (!entry) {
			g_ptr_array_add(words,
					g_strconcat("--",
						    g_str_has_prefix(bare, "help-") ? "help" : bare,
						    NULL));
		} else if (entry->arg != G_OPTION_ARG_NONE) {
			if (!value && argv[1])
				value = *++argv;
			g_ptr_array_add(words, g_strconcat("--", entry->long_name,
							   value ? "=" : NULL, value, NULL));
		} else if (!set_boolean(entry, value)) {
			return false;
		}
	}
	for (; *argv; argv++)
		g_ptr_array_add(words, g_strdup(*argv));
	return true;
}

bool xr_llvm_parse(struct xr_llvm *llvm, GOptionContext *context, const GOptionEntry *entries,
		   char **argv)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

	if (!translate_arguments(entries, argv, words)) {
		g_option_context_free(context);
		return false;
	}

	int count = (int)words->len;

	g_ptr_array_add(words, NULL);

	g_autofree char **borrowed = g_memdup2(words->pdata, words->len * sizeof(char *));
	char **rest = borrowed;

	if (!xr_cli_parse(context, &count, &rest))
		return false;
	llvm->inputs = g_strdupv(rest + 1);
	return true;
}

int xr_llvm_open(struct xr_llvm *llvm)
{
	llvm->reading.options.in_ticks = llvm->reading.options.by_id = true;

	int status = xr_reading_open(&llvm->reading, llvm->inputs);

	return status ? status
		      : xr_reading_open_output(&llvm->reading, llvm->output_path, &llvm->out);
}

int xr_llvm_check(struct xr_llvm *llvm, bool good)
{
	return xr_reading_check(&llvm->reading, good, g_steal_pointer(&llvm->error));
}

int xr_llvm_finish(struct xr_llvm *llvm, int status)
{
	status = xr_reading_close_output(llvm->out, status);
	if (status == XR_EXIT_OK && llvm->reading.trace)
		xr_caveats_say(llvm->reading.trace);
	g_free(llvm->output_path);
	g_strfreev(llvm->inputs);
	return xr_reading_finish(&llvm->reading, status);
}
