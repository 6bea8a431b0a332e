#include "symbols/miss.h"

#include <string.h>

/* The name of the first match of each kind, or NULL. */
struct findings {
	const struct xr_pattern *pattern;
	int64_t deadline_us;
	char *with_sled;
	char *without_sled;
	char *imported;
	char *inlined;
	bool knows_inlining; /* all the debug information was there, and was searched */
};

static void consider(const struct findings *findings, const char *symbol, char **first)
{
	struct xr_function_names *names = *first ? NULL : xr_names_new(symbol, NULL);

	if (names && xr_pattern_could_match(findings->pattern, names))
		*first = g_strdup(xr_names_stem(names));
	xr_names_unref(names);
}

static bool consider_inlined(const char *symbol, void *data)
{
	struct findings *findings = data;

	if (symbol)
		consider(findings, symbol, &findings->inlined);
	return !findings->inlined && g_get_monotonic_time() < findings->deadline_us;
}

static void search(struct findings *findings, struct xr_binary *binary)
{
	g_autoptr(GHashTable) with_sleds = g_hash_table_new(NULL, NULL);
	const GArray *symbols = xr_binary_symbols(binary);
	const GPtrArray *imports = xr_binary_imports(binary);
	uint64_t address;

	for (uint32_t id = 1; (address = xr_binary_function_address(binary, id)); id++)
		g_hash_table_add(with_sleds, (void *)address);
	for (unsigned i = 0; i < symbols->len; i++) {
		const struct xr_symbol *symbol = &g_array_index(symbols, struct xr_symbol, i);
		/* With -finstrument-functions there is no map, and any function can be traced. */
		bool has_sled = g_hash_table_size(with_sleds) == 0 ||
				g_hash_table_contains(with_sleds, (void *)symbol->address);

		consider(findings, symbol->name,
			 has_sled ? &findings->with_sled : &findings->without_sled);
	}
	for (unsigned i = 0; i < imports->len; i++)
		consider(findings, imports->pdata[i], &findings->imported);
	findings->knows_inlining &= xr_binary_visit_inlined(binary, consider_inlined, findings);
}

static char *describe(const struct findings *findings)
{
	if (findings->with_sled && findings->inlined)
		return g_strdup_printf("%s was inlined into its callers, and its own copy was not "
				       "called; mark it __attribute__((noinline))",
				       findings->inlined);
	if (findings->with_sled)
		return g_strdup_printf("%s was not called while it was traced%s",
				       findings->with_sled,
				       findings->knows_inlining ? "" : ", except perhaps inlined");
	if (findings->without_sled)
		return g_strdup_printf("%s has no sled; compile it with -fxray-instrument "
				       "-fxray-instruction-threshold=1",
				       findings->without_sled);
	if (findings->inlined)
		return g_strdup_printf("%s was inlined into its callers; mark it "
				       "__attribute__((noinline))",
				       findings->inlined);
	if (findings->imported)
		return g_strdup_printf("%s is in a library that has no sleds", findings->imported);
	return NULL;
}

char *xr_miss_explain(const struct xr_pattern *pattern, const GPtrArray *binaries,
		      int64_t deadline_us)
{
	struct findings findings = { pattern, deadline_us, .knows_inlining = true };

	for (unsigned i = 0; i < binaries->len && g_get_monotonic_time() < deadline_us; i++)
		search(&findings, binaries->pdata[i]);

	/* A search that was cut short may have missed the true cause. */
	char *cause = g_get_monotonic_time() < deadline_us || findings.with_sled
			      ? describe(&findings)
			      : NULL;

	g_free(findings.with_sled);
	g_free(findings.without_sled);
	g_free(findings.imported);
	g_free(findings.inlined);
	return cause;
}
