/* Linked with the library. Patches and unpatches 2,000 functions, one by one and all at once,
 * while the threads of its argument call them. Then each function alone must reach the handler. */
#include "program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

int __xray_set_handler(void (*handler)(int32_t, int));
int __xray_patch(void), __xray_unpatch(void);
int __xray_patch_function(int32_t id), __xray_unpatch_function(int32_t id);
uintptr_t __xray_function_address(int32_t id);
size_t __xray_max_function_id(void);

/* Under -Os, clang 14 and 16 end each with a conditional tail call. */
#define ONE(n)                                                                                     \
	TRACED void function_##n(int jumps)                                                        \
	{                                                                                          \
		if (jumps)                                                                         \
			elsewhere();                                                               \
	}
// clang-format off
#define TEN(n) ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3) ONE(n##4) ONE(n##5) ONE(n##6) ONE(n##7) ONE(n##8) ONE(n##9)
#define HUNDRED(n) TEN(n##0) TEN(n##1) TEN(n##2) TEN(n##3) TEN(n##4) TEN(n##5) TEN(n##6) TEN(n##7) TEN(n##8) TEN(n##9)
#define THOUSAND(n) HUNDRED(n##0) HUNDRED(n##1) HUNDRED(n##2) HUNDRED(n##3) HUNDRED(n##4) HUNDRED(n##5) HUNDRED(n##6) HUNDRED(n##7) HUNDRED(n##8) HUNDRED(n##9)
// clang-format on

UNTRACED __attribute__((noinline)) static void elsewhere(void)
{
	KEEP();
}

// clang-format off
THOUSAND(0) THOUSAND(1)
	// clang-format on

	static _Thread_local long entries,
	exits;
static _Thread_local int32_t last_id;
static atomic_bool is_done;

UNTRACED static void on_call(int32_t id, int kind)
{
	last_id = id;
	++*(kind == 0 ? &entries : &exits);
}

UNTRACED static void call(int32_t id, int jumps)
{
	((void (*)(int))__xray_function_address(id))(jumps);
}

UNTRACED static void *call_all(void *count)
{
	for (long i = 0; !is_done; i++)
		call((int32_t)(i % (long)count) + 1, i % 3 == 0);
	return NULL;
}

UNTRACED int main(int argc, char **argv)
{
	long count = (long)__xray_max_function_id();
	long thread_count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[8];

	REQUIRE(count == 2000 && thread_count <= 8 && __xray_set_handler(on_call));
	for (long i = 0; i < thread_count; i++)
		REQUIRE(pthread_create(&threads[i], NULL, call_all, (void *)count) == 0);
	for (int32_t id = 1; id <= count; id++) {
		REQUIRE(__xray_patch_function(id) == 1);
		call(id, 0);
		call(id, 1);
		call(id % count + 1, 1);
		REQUIRE(entries == 2L * id && exits == entries && last_id == id);
		REQUIRE(__xray_unpatch_function(id) == 1);
	}
	for (int i = 0; i < 20; i++)
		REQUIRE(__xray_patch() == 1 && __xray_unpatch() == 1);
	is_done = 1;
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
