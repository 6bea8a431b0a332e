/* Hands a pointer to a callee in the static chain register, and reads it back there. That register
 * is x18, or x15 since clang 21. */
#include "../program.h"

#if __clang_major__ >= 21
#define CHAIN "x15"
#else
#define CHAIN "x18"
#endif

TRACED void *read_chain(void)
{
	void *chain;

	__asm__ volatile("mov %0, " CHAIN : "=r"(chain));
	return chain;
}

int main(void)
{
	void *(*volatile callee)(void) = read_chain;
	int frame = 0;

	for (int i = 0; i < 1000; i++)
		REQUIRE(__builtin_call_with_static_chain(callee(), &frame) == (void *)&frame);
	return 0;
}
