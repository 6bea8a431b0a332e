/* The library's module table. The tests play the patcher, by writing to the segment. */
#include "suite.h"

#include "fake_process.h"
#include "patcher/lock.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
	PATCHER_TID = 4711
};

static struct xr_module_entry *load(const char *path, uint32_t ids)
{
	struct xr_module_entry *module;

	ck_assert_int_eq(fake_module_add(path, ids, 0, &module), 0);
	ck_assert_int_eq(xr_module_entry_publish(module), 0);
	xr_module_entry_lock(module);
	module->loads++;
	xr_module_entry_unlock(module);
	return module;
}

START_TEST(a_file_that_is_loaded_again_gets_its_old_ids)
{
	struct xr_header *header = fake_process_init();
	struct xr_module_entry *first = load("/a", 3);
	struct xr_module_entry *second = load("/b", 5);

	ck_assert_uint_eq(first->first_id, 1);
	ck_assert_uint_eq(shared(second)->first_id, 4);
	xr_module_entry_set_unloaded(first);
	ck_assert_uint_eq(shared(first)->loads, 2);
	ck_assert_ptr_eq(load("/a", 3), first);
	ck_assert_uint_eq(shared(first)->loads, 3);
	ck_assert_uint_eq(header->module_bytes, first->entry_bytes + second->entry_bytes);
}
END_TEST

START_TEST(a_changed_file_and_a_second_copy_get_new_ids)
{
	fake_process_init();
	xr_module_entry_set_unloaded(load("/a", 3));
	ck_assert_uint_eq(load("/a", 4)->first_id, 4);
	ck_assert_uint_eq(load("/a", 4)->first_id, 8);
}
END_TEST

START_TEST(a_full_table_and_too_many_ids_are_refused)
{
	struct xr_module_entry *module;
	uint32_t added = 0;
	int result;

	fake_process_init();
	ck_assert_int_eq(fake_module_add("/a", XR_FIRST_HOOKED_ID, 0, &module), -ERANGE);
	ck_assert_int_eq(fake_module_add("/a", 1, XR_MODULE_HOOKED, &module), 0);
	ck_assert_uint_eq(module->first_id, XR_FIRST_HOOKED_ID);

	uint32_t entry_bytes = module->entry_bytes;

	while ((result = fake_module_add("/a", ++added, 0, &module)) == 0)
		;
	ck_assert_int_eq(result, -ENOBUFS);
	ck_assert_uint_eq(added, xr_process.segment.module_room / entry_bytes);
}
END_TEST

static void *unload(void *module)
{
	xr_module_entry_set_unloaded(module);
	return NULL;
}

START_TEST(an_unload_waits_for_the_patcher_and_keeps_what_it_applied)
{
	struct xr_header *header = fake_process_init();
	struct xr_module_entry *module = load("/a", 3);
	pthread_t thread;

	ck_assert(xr_patch_lock_try(&header->patch_lock, PATCHER_TID));
	ck_assert_int_eq(pthread_create(&thread, NULL, unload, module), 0);
	while (!xr_process.holds_patch_lock)
		usleep(100);
	usleep(20000);
	ck_assert_uint_eq(shared(module)->loads, 1);
	module->applied = shared(module)->applied = 7;
	/* What the kernel does to a robust futex whose holder has died. */
	header->patch_lock = XR_PATCH_LOCK_HELD | FUTEX_OWNER_DIED;
	pthread_join(thread, NULL);
	ck_assert_uint_eq(shared(module)->loads, 2);
	ck_assert_uint_eq(shared(module)->applied, 7);
	ck_assert_uint_eq(xr_patch_lock_holder(header->patch_lock), 0);
}
END_TEST

START_TEST(a_stray_write_to_the_lock_does_not_block_the_program)
{
	fake_process_init()->patch_lock = UINT64_C(0x4141414101010101);
	ck_assert_uint_eq(shared(load("/a", 3))->loads, 1);
}
END_TEST

XR_SUITE(module_table, a_file_that_is_loaded_again_gets_its_old_ids,
	 a_changed_file_and_a_second_copy_get_new_ids, a_full_table_and_too_many_ids_are_refused,
	 an_unload_waits_for_the_patcher_and_keeps_what_it_applied,
	 a_stray_write_to_the_lock_does_not_block_the_program)
