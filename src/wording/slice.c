#include "wording/slice.h"

#include "util/text.h"

char *xr_slice_name(const struct xr_slice *slice)
{
	const struct xr_formatted calls = xr_format_count(slice->calls);

	if (!slice->calls)
		return g_strdup("gap: events lost");
	if (!slice->function)
		return g_strdup_printf("(%s shorter calls)", calls.text);
	return slice->calls > 1 ? g_strdup_printf("%s  x %s", slice->function->label, calls.text)
				: g_strdup(slice->function->label);
}
