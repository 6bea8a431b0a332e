#include "trace/variables.h"

#include "symbols/binary_finder.h"
#include "symbols/names.h"

#include <inttypes.h>

struct noted_variable {
	uint64_t numbers[XR_VARIABLE_NUMBERS];
	char *name; /* made when it is first asked for */
	char symbol[];
};

static void free_variable(void *variable)
{
	g_free(((struct noted_variable *)variable)->name);
	g_free(variable);
}

void xr_variables_add(struct xr_process *process, const struct xr_note *note)
{
	void *address = (void *)xr_note_number(note, XR_VARIABLE_ADDRESS);
	const char *symbol = xr_note_string(note, 0);

	if (!process->variables)
		process->variables = g_hash_table_new_full(NULL, NULL, NULL, free_variable);
	if (g_hash_table_contains(process->variables, address))
		return;

	struct noted_variable *variable = g_malloc0(sizeof(*variable) + strlen(symbol) + 1);

	for (uint32_t i = 0; i < XR_VARIABLE_NUMBERS; i++)
		variable->numbers[i] = xr_note_number(note, i);
	memcpy(variable->symbol, symbol, strlen(symbol) + 1);
	g_hash_table_insert(process->variables, address, variable);
}

static char *find_member(const struct xr_process *process, const struct noted_variable *variable)
{
	struct xr_binary_finder *finder = process->trace->options.finder;
	uint64_t offset = variable->numbers[XR_VARIABLE_OFFSET];
	char *path = NULL;

	for (unsigned i = 0; finder && i < process->modules->len; i++) {
		const struct xr_module *module = process->modules->pdata[i];

		if (module->first_id != variable->numbers[XR_VARIABLE_MODULE])
			continue;

		const GPtrArray *files =
			xr_binary_finder_find(finder, module->path, module->build_id);

		for (unsigned k = 0; !path && k < files->len; k++)
			path = xr_binary_member(files->pdata[k],
						variable->numbers[XR_VARIABLE_START], offset);
	}
	return path ? path : offset ? g_strdup_printf("+%#" PRIx64, offset) : g_strdup("");
}

char *xr_variable_name(const struct xr_process *process, uint64_t address)
{
	struct noted_variable *variable =
		process->variables ? g_hash_table_lookup(process->variables, (void *)address)
				   : NULL;

	if (!variable)
		return g_strdup_printf("%#" PRIx64, address);
	if (!variable->name) {
		g_autofree char *name = xr_name_demangle(variable->symbol);
		g_autofree char *member = find_member(process, variable);

		variable->name = g_strconcat(name, member, NULL);
	}
	return g_strdup(variable->name);
}
