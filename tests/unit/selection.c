/* How the library applies the selection to a new module. The module is a hooked one, whose bitmap
 * of muted ids shows the result, and a thread plays the worker. */
#include "suite.h"

#include "fake_process.h"
#include "preload/event/sys.h"
#include "preload/loader/selection.h"

#include <glib.h>
#include <pthread.h>
#include <unistd.h>

enum {
	IDS = XR_CHOICE_IDS + 8 /* takes two questions */
};

static struct xr_patch_selection *const selection = &xr_selection_copy.selection;
static struct xr_header *header;
static uint8_t muted[IDS / 8];
static unsigned changes_left; /* the selection changes during this many of the worker's answers */
static int64_t busy_us;	      /* how long the worker runs before its first answer */

/* Answers with the selection's number in every byte, plus one in the answer to a second question.
 */
static void *be_worker(void *unused)
{
	struct xr_choice *choice = &header->choice;
	const int64_t ready_us = g_get_monotonic_time() + busy_us;

	header->worker_pid = (uint32_t)getpid();
	for (;; usleep(100)) {
		if (choice->asked == choice->answered || g_get_monotonic_time() < ready_us)
			continue;
		memset(choice->wanted, (int)selection->number + (choice->first_index != 0),
		       sizeof(choice->wanted));
		if (changes_left && choice->first_index) {
			changes_left--;
			header->selection_number = ++selection->number;
		}
		choice->answered = choice->asked;
		xr_sys_wake(&choice->answered);
	}
	return unused;
}

/* Returns the segment's entry of the module. */
static const struct xr_module_entry *load(enum xr_policy policy, bool has_worker)
{
	const struct xr_target target = { .island = (uintptr_t)muted,
					  .ids = IDS,
					  .is_hooked = true };
	struct xr_module_entry *module;
	pthread_t thread;

	header = fake_process_init();
	header->selection_number = selection->number = 5;
	selection->policy = policy;
	xr_config.has_collector = has_worker;
	ck_assert(!has_worker || pthread_create(&thread, NULL, be_worker, NULL) == 0);
	ck_assert_int_eq(fake_module_add("/a", IDS, XR_MODULE_HOOKED, &module), 0);
	ck_assert_int_eq(xr_module_entry_publish(module), 0);
	xr_selection_apply(module, &target, false);
	ck_assert_uint_eq(shared(module)->loads, 1);
	ck_assert_uint_eq(header->patch_lock, 0);
	return shared(module);
}

static void expect_wanted(uint8_t first_byte, uint8_t last_byte)
{
	ck_assert_uint_eq((uint8_t)~muted[0], first_byte);
	ck_assert_uint_eq((uint8_t)~muted[sizeof(muted) - 1], last_byte);
}

START_TEST(all_needs_no_worker)
{
	const struct xr_module_entry *module = load(XR_POLICY_ALL, false);

	expect_wanted(0xff, 0xff);
	ck_assert_uint_eq(module->applied, 5);
	ck_assert_uint_eq(module->patched, IDS);
}
END_TEST

START_TEST(off_needs_no_worker)
{
	const struct xr_module_entry *module = load(XR_POLICY_OFF, false);

	expect_wanted(0, 0);
	ck_assert_uint_eq(module->applied, 5);
	ck_assert_uint_eq(module->patched, 0);
}
END_TEST

START_TEST(a_large_module_takes_several_questions)
{
	ck_assert_uint_eq(load(XR_POLICY_ASK, true)->applied, 5);
	expect_wanted(5, 6);
	ck_assert_uint_eq(header->choice.asked, 2);
}
END_TEST

START_TEST(it_waits_past_5_seconds_for_a_worker_that_is_busy)
{
	busy_us = 6 * G_TIME_SPAN_SECOND;
	ck_assert_uint_eq(load(XR_POLICY_ASK, true)->applied, 5);
	expect_wanted(5, 6);
}
END_TEST

START_TEST(it_asks_again_after_the_selection_has_changed)
{
	changes_left = 1;
	ck_assert_uint_eq(load(XR_POLICY_ASK, true)->applied, 6);
	expect_wanted(6, 7);
}
END_TEST

START_TEST(a_selection_that_keeps_changing_is_left_to_the_worker)
{
	changes_left = 100;
	ck_assert_uint_eq(load(XR_POLICY_ASK, true)->applied, XR_APPLIED_NONE);
	ck_assert_uint_gt(changes_left, 90);
}
END_TEST

START_TEST(without_an_answer_the_module_stays_dormant_and_the_trace_says_so)
{
	ck_assert_uint_eq(load(XR_POLICY_ASK, false)->applied, XR_APPLIED_NONE);
	expect_wanted(0, 0);
	ck_assert_ptr_nonnull(strstr(header->warning, "/a: it stays dormant"));
}
END_TEST

XR_SUITE(selection, all_needs_no_worker, off_needs_no_worker,
	 a_large_module_takes_several_questions, it_asks_again_after_the_selection_has_changed,
	 a_selection_that_keeps_changing_is_left_to_the_worker,
	 it_waits_past_5_seconds_for_a_worker_that_is_busy,
	 without_an_answer_the_module_stays_dormant_and_the_trace_says_so)
