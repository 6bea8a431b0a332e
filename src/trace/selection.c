#include "trace/selection.h"

#include "common/units.h"
#include "symbols/names.h"
#include "trace/function_table.h"

bool xr_selection_narrows_calls(const struct xr_selection *selection)
{
	return selection->from_ns || selection->to_ns || selection->min_duration_ns ||
	       selection->max_depth || xr_selection_has(selection->functions) ||
	       xr_selection_has(selection->under) || xr_selection_has(selection->skipped);
}

bool xr_selection_names_threads(const struct xr_selection *selection)
{
	uint64_t number;

	for (unsigned i = 0; selection->threads && i < selection->threads->len; i++)
		if (xr_parse_count(selection->threads->pdata[i], &number) != 0)
			return true;
	return false;
}

bool xr_selection_accepts(const GPtrArray *patterns, uint32_t id, const char *name)
{
	uint64_t number;

	for (unsigned i = 0; patterns && i < patterns->len; i++)
		if (xr_parse_count(patterns->pdata[i], &number) == 0
			    ? number == id
			    : xr_glob_matches(patterns->pdata[i], name))
			return true;
	return !xr_selection_has(patterns);
}

uint8_t xr_selection_match_function(const struct xr_selection *selection,
				    const struct xr_function *function)
{
	bool shown = (!xr_selection_has(selection->functions) ||
		      xr_function_matches_any(function, selection->functions)) &&
		     !xr_function_matches_any(function, selection->skipped);
	bool under = !xr_selection_has(selection->under) ||
		     xr_function_matches_any(function, selection->under);

	return (shown ? XR_MATCH_SHOWN : 0) | (under ? XR_MATCH_UNDER : 0);
}
