/* The instrumentation map, as the patcher uses it: whatever the map and the code, nothing is
 * written outside the text or the island. The input is a count of entries, those entries, then
 * code. */
#include "fuzz.h"

#include "../unit/fake_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct xr_trampolines trampolines;
	static struct fake_text text;
	struct xr_target target;
	struct xr_survey survey;

	if (size == 0)
		return 0;

	size_t map_bytes = MIN((size_t)data[0] * XR_MAP_ENTRY_BYTES, size - 1);
	size_t code_bytes = MIN(size - 1 - map_bytes, TEXT_BYTES / 2);

	/* The map lies at the text, so that small offsets reach it, and the code is at both ends.
	 */
	fake_text_init(&text, &target, data + 1, map_bytes);
	target.map.address = TEXT_START;
	memcpy(text.bytes, data + 1 + map_bytes, code_bytes);
	memcpy(text.bytes + TEXT_BYTES - code_bytes, data + 1 + map_bytes, code_bytes);
	text.code.write_singly = size % 2;

	g_autofree struct xr_slot *island = g_malloc(xr_island_bytes(&target.map));
	g_autofree uint8_t *off = g_malloc0(target.ids / 8 + 1);

	xr_island_fill(island, &target.map, target.first_id, &trampolines);
	assert(xr_patch_prepare(&target, &text.code, NULL) >= 0);
	assert(xr_patch_apply(&target, &text.code, &(struct xr_patch_change){ .on = true }) == 0);
	assert(xr_patch_survey(&target, &text.code, &survey) == 0 && survey.live <= target.ids);
	assert(xr_patch_apply(&target, &text.code,
			      &(struct xr_patch_change){ .switched_off = off }) == 0);
	return 0;
}
