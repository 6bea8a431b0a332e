#include "suite.h"

#include "preload/loader/text.h"

#include <errno.h>

#include "fake_text.h"

#define ENTRY "\xeb\x09\x66\x0f\x1f\x84\x00\x00\x02\x00\x00"
#define EXIT "\xc3\x2e\x66\x0f\x1f\x84\x00\x00\x02\x00\x00"

enum {
	SLED_BYTES = 11
};

static struct fake_text text;
static struct xr_target target;
static uint8_t map[8 * XR_MAP_ENTRY_BYTES];

static void add_sled(uint64_t function, uint64_t offset, enum xr_sled_kind kind, const char *code,
		     size_t size)
{
	uint8_t *entry = map + target.map.size_bytes;
	uint64_t fields[] = { TEXT_START + offset - target.map.size_bytes,
			      TEXT_START + function - target.map.size_bytes - 8 };

	memcpy(entry, fields, sizeof(fields));
	entry[16] = kind;
	entry[18] = XR_MAP_MAX_VERSION;
	target.map.size_bytes += XR_MAP_ENTRY_BYTES;
	if (code)
		memcpy(text.bytes + offset, code, size);
}

/* The second function's entry sled straddles two pages. */
static void two_functions(void)
{
	fake_text_init(&text, &target, map, 0);
	target.ids = 2;
	add_sled(0, 0, XR_SLED_ENTRY, ENTRY, SLED_BYTES);
	add_sled(0, 32, XR_SLED_EXIT, EXIT, SLED_BYTES);
	add_sled(4092, 4092, XR_SLED_ENTRY, ENTRY, SLED_BYTES);
	add_sled(4092, 4200, XR_SLED_TAIL, ENTRY "\x0f\x85", SLED_BYTES + 2);
}

static struct xr_survey survey(void)
{
	struct xr_survey result;

	ck_assert_int_eq(xr_patch_survey(&target, &text.code, &result), 0);
	return result;
}

static int switch_all(bool on)
{
	return xr_patch_apply(&target, &text.code, &(struct xr_patch_change){ .on = on });
}

START_TEST(switching_changes_one_byte_of_each_sled)
{
	uint8_t prepared[TEXT_BYTES];
	unsigned changed = 0;

	two_functions();
	ck_assert_int_eq(xr_patch_prepare(&target, &text.code, NULL), 4);
	ck_assert_uint_eq(survey().live, 0);
	ck_assert_mem_eq(text.bytes + 4092, "\xeb\x09\x02\x00\x00\xff\x15", 7);
	memcpy(prepared, text.bytes, sizeof(prepared));
	ck_assert_int_eq(switch_all(true), 0);
	for (size_t i = 0; i < sizeof(prepared); i++)
		changed += text.bytes[i] != prepared[i];
	ck_assert_uint_eq(changed, 4);
	ck_assert_uint_eq(survey().live, 2);
	ck_assert_uint_eq(text.bytes[4200], 0x74); /* je, around the call, for a jne */
	ck_assert_int_eq(switch_all(false), 0);
	ck_assert_mem_eq(text.bytes, prepared, sizeof(prepared));
}
END_TEST

START_TEST(a_function_that_is_not_chosen_is_not_written)
{
	two_functions();
	ck_assert_int_eq(xr_patch_prepare(&target, &text.code, (uint8_t[]){ 2 }), 2);
	ck_assert_int_eq(switch_all(true), 0);
	ck_assert_mem_eq(text.bytes, ENTRY, SLED_BYTES);
	ck_assert_mem_eq(text.bytes + 32, EXIT, SLED_BYTES);
	ck_assert_uint_eq(survey().live, 1);
}
END_TEST

START_TEST(a_patcher_that_dies_leaves_no_entry_without_its_exit)
{
	for (unsigned writes = 0; writes < 8; writes++) {
		two_functions();
		text.code.write_singly = true;
		text.writes_left = writes;
		ck_assert(xr_patch_prepare(&target, &text.code, NULL) < 0 || switch_all(true) < 0);
		ck_assert_uint_eq(survey().unknown, 0);
		ck_assert(text.bytes[1] == 0x09 || text.bytes[32] == 0xff);
	}
}
END_TEST

START_TEST(one_change_switches_both_ways_and_counts)
{
	uint8_t switched_off = 0;
	struct xr_patch_change change = { .on = true, .wanted = (uint8_t[]){ 1 } };

	two_functions();
	ck_assert_int_eq(xr_patch_prepare(&target, &text.code, NULL), 4);
	ck_assert_int_eq(xr_patch_apply(&target, &text.code, &change), 0);
	change = (struct xr_patch_change){ true, (uint8_t[]){ 2 }, .switched_off = &switched_off };
	ck_assert_int_eq(xr_patch_apply(&target, &text.code, &change), 0);
	ck_assert_uint_eq(switched_off, 1);
	ck_assert_uint_eq(change.was_live, 1);
	ck_assert_uint_eq(change.stayed_live, 0);
	ck_assert_uint_eq(change.live, 1);
	ck_assert_uint_eq(text.bytes[1], 0x09);
	ck_assert_uint_eq(text.bytes[4200], 0x74);
}
END_TEST

START_TEST(a_breakpoint_is_kept)
{
	two_functions();
	text.bytes[0] = text.bytes[32] = 0xcc;
	ck_assert_int_eq(xr_patch_prepare(&target, &text.code, NULL), 3);
	ck_assert_int_eq(switch_all(true), 0);
	ck_assert_mem_eq(text.bytes, "\xcc\x03", 2);
	ck_assert_uint_eq(text.bytes[32], 0xcc);
	ck_assert_uint_eq(survey().unknown, 1);
}
END_TEST

START_TEST(what_is_not_ours_is_left_alone)
{
	uint8_t before[TEXT_BYTES];

	fake_text_init(&text, &target, map, 0);
	target.ids = 1;
	add_sled(0, 0, XR_SLED_ENTRY, "\x41\xba\x01\x00\x00\x00\xe8", 7);
	add_sled(0, 32, XR_SLED_EXIT, "\xc3\x55\x48\x89\xe5", 5);
	add_sled(0, TEXT_BYTES - 6, XR_SLED_ENTRY, ENTRY, 6);
	add_sled(0, TEXT_BYTES + 100, XR_SLED_ENTRY, NULL, 0);
	memcpy(before, text.bytes, sizeof(before));
	ck_assert_int_eq(xr_patch_prepare(&target, &text.code, NULL), 0);
	ck_assert_mem_eq(text.bytes, before, sizeof(before));
	ck_assert_uint_eq(survey().foreign, 1);
	ck_assert_uint_eq(survey().unknown, 3);
}
END_TEST

static unsigned apply_and_count_changes(struct xr_patch_change change)
{
	uint8_t before[TEXT_BYTES];
	unsigned changed = 0;

	memcpy(before, text.bytes, sizeof(before));
	ck_assert_int_eq(xr_patch_apply(&target, &text.code, &change), 0);
	for (size_t i = 0; i < sizeof(before); i++)
		changed += before[i] != text.bytes[i];
	return changed;
}

START_TEST(capturing_changes_one_byte_of_each_sled_of_its_function)
{
	struct xr_plan plan = { 0 };

	two_functions();
	plan.head.id = target.first_id;
	ck_assert_int_eq(xr_patch_prepare(&target, &text.code, NULL), 4);
	ck_assert_int_eq(switch_all(true), 0);
	ck_assert_uint_eq(apply_and_count_changes((struct xr_patch_change){
				  .on = true, .routes = true, .plans = &plan, .plan_count = 1 }),
			  2);
	ck_assert_uint_eq(survey().live, 2);
	ck_assert_uint_eq(apply_and_count_changes((struct xr_patch_change){ .on = true }), 0);
	ck_assert_uint_eq(
		apply_and_count_changes((struct xr_patch_change){ .on = true, .routes = true }), 2);
}
END_TEST

static struct xr_plan table[XR_MAX_PLANS];

static int install(uint32_t id, uint32_t hash)
{
	const struct xr_plan plan = { .head = { .id = id, .hash = hash } };

	return xr_patch_install_plans((uintptr_t)table, &xr_own_data,
				      &(struct xr_patch_change){ .plans = &plan, .plan_count = 1 });
}

/* The sum of the hashes of the function's active plans. */
static uint32_t active_hash(uint32_t id)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < XR_MAX_PLANS; i++)
		if (table[i].head.state == XR_PLAN_ACTIVE && table[i].head.id == id)
			sum += table[i].head.hash;
	return sum;
}

START_TEST(a_full_table_of_plans_takes_old_ones_back_and_no_new_one)
{
	for (uint32_t hash = 1; hash <= XR_MAX_PLANS; hash++) {
		ck_assert_int_eq(install(7, hash), 0);
		ck_assert_uint_eq(active_hash(7), hash);
	}
	ck_assert_int_eq(install(7, 3), 0);
	ck_assert_uint_eq(active_hash(7), 3);
	ck_assert_int_eq(install(7, XR_MAX_PLANS + 1), -ENOBUFS);
	ck_assert_uint_eq(active_hash(7), 0);
}
END_TEST

XR_SUITE(patch, capturing_changes_one_byte_of_each_sled_of_its_function,
	 a_full_table_of_plans_takes_old_ones_back_and_no_new_one,
	 switching_changes_one_byte_of_each_sled, a_function_that_is_not_chosen_is_not_written,
	 a_patcher_that_dies_leaves_no_entry_without_its_exit,
	 one_change_switches_both_ways_and_counts, a_breakpoint_is_kept,
	 what_is_not_ours_is_left_alone)
