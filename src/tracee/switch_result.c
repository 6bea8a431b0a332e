#include "tracee/switch_result.h"

#include "common/bitmap.h"

struct xr_switch_result xr_switch_result_new(void)
{
	return (struct xr_switch_result){ .off = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
}

void xr_switch_result_fini(struct xr_switch_result *result)
{
	g_array_unref(result->off);
	g_clear_pointer(&result->stacks, g_hash_table_unref);
	g_free(result->stacks_fault);
}

void xr_switch_result_remark(const struct xr_switch_result *result, GString *remarks)
{
	if (result->unknown_sleds)
		g_string_append_printf(remarks,
				       "%s%u sleds hold unknown code or a breakpoint, and are not "
				       "traced",
				       remarks->len ? "; " : "", result->unknown_sleds);
}

/* Appends to `off` the functions whose bit is `off_bit`, and returns how many others there are. */
static uint32_t split(struct xr_module_file *file, const uint8_t *bitmap, bool off_bit, GArray *off)
{
	const GArray *functions =
		file->flags & XR_MODULE_HOOKED ? xr_module_file_functions(file) : NULL;
	uint32_t others = 0;

	for (uint32_t i = 0; i < (functions ? functions->len : file->ids); i++) {
		uint32_t index =
			functions ? g_array_index(functions, struct xr_module_function, i).index
				  : i;
		uint32_t id = file->first_id + index;

		if (xr_bit(bitmap, index) == off_bit)
			g_array_append_val(off, id);
		else
			others++;
	}
	return others;
}

void xr_switch_result_add_off(struct xr_switch_result *result, struct xr_module_file *file,
			      const uint8_t *bitmap)
{
	split(file, bitmap, true, result->off);
}

void xr_switch_result_add_whole(struct xr_switch_result *result, const struct xr_patch_state *state,
				struct xr_module_file *file)
{
	g_autofree uint8_t *wanted = xr_patch_state_wanted(state, file);

	result->on_count += split(file, wanted, false, result->off);
}

void xr_switch_result_add_waits(struct xr_switch_result *result, const struct xr_wait_set *before,
				const struct xr_wait_set *after)
{
	for (uint32_t i = 0; i < XR_MAX_WAIT_CALLS; i++) {
		uint32_t id = XR_FIRST_WAIT_ID + i;

		if (xr_bit(before->bits, i) && !xr_bit(after->bits, i))
			g_array_append_val(result->off, id);
	}
}
