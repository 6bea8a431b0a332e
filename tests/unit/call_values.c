#include "analysis/call_groups.h"
#include "analysis/value_text.h"
#include "suite.h"

#include <math.h>

static GHashTable *signatures;

/* Adds a value to signature 1. `strings` is its name, its type and any enumerators. */
#define DESCRIBE(is_result, index, kind, bytes, strings, ...)                                      \
	do {                                                                                       \
		const uint64_t numbers[] = { 1, 1, is_result, index, kind, bytes, __VA_ARGS__ };   \
		xr_signatures_add(&signatures,                                                     \
				  &(struct xr_note){ XR_NOTE_VALUE_TYPE, G_N_ELEMENTS(numbers),    \
						     numbers, strings, sizeof(strings) });         \
	} while (0)

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
	return xr_stored_value_put(at, XR_VALUE_PRESENT, &number, sizeof(number));
}

static uint8_t *put_real(uint8_t *at, double real)
{
	return xr_stored_value_put(at, XR_VALUE_PRESENT, &real, sizeof(real));
}

static struct xr_values *store(struct xr_values *values, enum xr_value_side side,
			       const uint8_t *tail, const uint8_t *end)
{
	xr_values_store(&values, xr_signatures_find(signatures, 1), side, tail,
			(size_t)(end - tail));
	return values;
}

/* Also drops the values. */
static void expect_shown(struct xr_values *values, const char *text, const char *json)
{
	json_object *object = json_object_new_object();

	xr_values_add_json(values, object);

	g_autofree char *described = xr_values_describe(values), *line = xr_json_line(object);

	ck_assert_str_eq(described, text);
	ck_assert_str_eq(line, json);
	json_object_put(object);
	xr_values_unref(values);
	g_clear_pointer(&signatures, g_hash_table_unref);
}

START_TEST(numbers_keep_every_digit)
{
	uint8_t tail[128], *at = tail;

	DESCRIBE(0, 0, XR_VALUE_SIGNED, 8, "a\0long", 0);
	DESCRIBE(0, 1, XR_VALUE_UNSIGNED, 8, "b\0size_t", 0);
	DESCRIBE(0, 2, XR_VALUE_FLOAT, 4, "c\0float", 0);
	DESCRIBE(0, 3, XR_VALUE_FLOAT, 8, "d\0double", 0);
	DESCRIBE(0, 4, XR_VALUE_FLOAT, 8, "e\0double", 0);
	DESCRIBE(0, 5, XR_VALUE_POINTER, 8, "f\0void *", 0);
	at = put_number(put_number(at, UINT64_C(1) << 63), UINT64_MAX);
	at = put_number(put_real(put_real(put_real(at, (double)0.1F), 0.1 + 0.2), -HUGE_VAL), 0);
	expect_shown(store(NULL, XR_ARGUMENTS, tail, at),
		     "a=-9223372036854775808, b=18446744073709551615, c=0.1, "
		     "d=0.30000000000000004, e=-inf, f=0x0",
		     "{\"args\":{\"a\":-9223372036854775808,\"b\":18446744073709551615,\"c\":0.1,"
		     "\"d\":0.30000000000000004,\"e\":\"-inf\",\"f\":\"0x0\"}}");
}
END_TEST

START_TEST(an_enum_has_its_name_if_it_has_one)
{
	uint8_t tail[32];

	DESCRIBE(1, 0, XR_VALUE_SIGNED, 4, "result.a\0e\0BAD\0GOOD\0FINE", 3, UINT64_MAX, 0, 0);
	DESCRIBE(1, 1, XR_VALUE_SIGNED, 4, "result.b\0e\0BAD\0GOOD\0FINE", 3, UINT64_MAX, 0, 0);
	expect_shown(store(NULL, XR_RESULT, tail, put_number(put_number(tail, 0), 5)),
		     "-> a=GOOD, b=5", "{\"args\":{},\"result\":{\"a\":\"GOOD\",\"b\":5}}");
}
END_TEST

START_TEST(a_string_cannot_pass_for_anything_else)
{
	static const char odd[] = "\", x=\\\033\0\xff";
	uint8_t tail[64], *at = xr_stored_value_put(tail, XR_VALUE_CUT, odd, sizeof(odd) - 1);

	DESCRIBE(0, 0, XR_VALUE_STRING, 8, "s\0char *", 0);
	DESCRIBE(0, 1, XR_VALUE_STRING, 8, "t\0char *", 0);
	DESCRIBE(0, 2, XR_VALUE_STRING, 8, "u\0char *", 0);
	at = xr_stored_value_put(at, XR_VALUE_PRESENT, "null", 4);
	at = xr_stored_value_put(at, XR_VALUE_NULL, NULL, 0);
	expect_shown(
		store(NULL, XR_ARGUMENTS, tail, at),
		"s=\"\\\", x=\\\\\\x1b\\x00\\xff\"..., t=\"null\", u=null",
		"{\"args\":{\"s\":\"\\\", x=\\\\\\u001b\xef\xbf\xbd\xef\xbf\xbd\",\"t\":\"null\","
		"\"u\":null},\"cut\":[\"s\"]}");
}
END_TEST

START_TEST(a_damaged_value_is_unavailable_and_never_a_number)
{
	uint8_t tail[64], *at = xr_stored_value_put(tail, XR_VALUE_PRESENT, "abc", 3);

	DESCRIBE(0, 0, XR_VALUE_SIGNED, 4, "short\0int", 0);
	DESCRIBE(0, 1, 99, 4, "new\0int", 0);
	DESCRIBE(0, 3, XR_VALUE_SIGNED, 4, "whole\0int", 1000);
	DESCRIBE(0, 4, XR_VALUE_SIGNED, 4, "cut\0int", 0);
	DESCRIBE(0, XR_MAX_VALUES, XR_VALUE_SIGNED, 4, "beyond\0int", 0);
	DESCRIBE(1, 0, XR_VALUE_SIGNED, 4, "result\0int", 0);
	at = put_number(put_number(put_number(put_number(at, 1), 2), 3), 4);
	expect_shown(store(NULL, XR_ARGUMENTS, tail, at - 1),
		     "short=unavailable, new=unavailable, whole=3, cut=unavailable",
		     "{\"args\":{\"short\":null,\"new\":null,\"whole\":3,\"cut\":null},"
		     "\"unavailable\":[\"short\",\"new\",\"cut\",\"result\"],\"result\":null}");
}
END_TEST

/* Each call's value is its duration, and its annotation is long enough to fill the memory soon. */
static void feed(xr_found_call_sink *take, void *data, unsigned count, size_t annotation_bytes)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(15);
	struct xr_found_call call = { .annotations = xr_annotations_new() };
	struct xr_mark *mark = g_malloc0(sizeof(*mark) + annotation_bytes + 1);
	g_autofree uint64_t *durations = g_new0(uint64_t, count);
	uint8_t tail[16];

	mark->size_bytes = annotation_bytes;
	g_ptr_array_add(call.annotations->marks, mark);
	DESCRIBE(0, 0, XR_VALUE_UNSIGNED, 8, "n\0long", 0);
	for (unsigned i = 0; i < count; i++) {
		int place = g_rand_int_range(random, 0, (int)i + 1);

		durations[i] = durations[place];
		durations[place] = i + 1;
	}
	for (unsigned i = 0; i < count; i++) {
		call.line.total_ns = durations[i];
		call.line.values = store(NULL, XR_ARGUMENTS, tail, put_number(tail, durations[i]));
		ck_assert(take(data, &call));
		xr_line_clear(&call.line);
	}
	xr_annotations_free(call.annotations);
}

static bool expect_next(void *data, const struct xr_found_call *call)
{
	uint64_t *next = data;
	struct xr_value_list list;

	xr_values_decode(call->line.values, &list);
	ck_assert_uint_eq(call->line.total_ns, *next);
	ck_assert_uint_eq(list.values[0].number, (*next)--);
	ck_assert_uint_eq(((struct xr_mark *)call->annotations->marks->pdata[0])->size_bytes, 8000);
	return true;
}

START_TEST(calls_come_back_in_order_from_memory_and_from_the_file)
{
	static const uint64_t limits[] = { 0, 1, 700, 1500, 4000, 9000 };
	const uint64_t count = 6000;

	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		struct xr_call_list list = { .order = XR_LONGEST_FIRST, .limit = limits[i] };
		uint64_t next = count;

		feed(xr_call_list_add, &list, (unsigned)count, 8000);
		ck_assert_int_eq(list.spool != NULL, limits[i] == 0 || limits[i] > 1000);
		ck_assert(xr_call_list_finish(&list, NULL));
		ck_assert(xr_call_list_visit(&list, expect_next, &next, NULL));
		ck_assert_uint_eq(count - next, limits[i] ? MIN(limits[i], count) : count);
		xr_call_list_fini(&list);
	}
}
END_TEST

START_TEST(values_past_the_limit_share_a_group)
{
	struct xr_call_groups groups;

	xr_call_groups_init(&groups, "n");
	feed(xr_call_groups_add, &groups, XR_MAX_GROUPS + 500, 0);
	ck_assert_uint_eq(groups.groups->len, XR_MAX_GROUPS + 1);
	ck_assert_uint_eq(groups.others->calls, 500);
	xr_call_groups_fini(&groups);
}
END_TEST

XR_SUITE(call_values, numbers_keep_every_digit, an_enum_has_its_name_if_it_has_one,
	 a_string_cannot_pass_for_anything_else, a_damaged_value_is_unavailable_and_never_a_number,
	 calls_come_back_in_order_from_memory_and_from_the_file,
	 values_past_the_limit_share_a_group)
