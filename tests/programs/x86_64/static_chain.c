/* Hands a pointer to a callee in r10, the ABI's static chain register, and reads it back there.
 * Extra flags: none.
 * Right result: exit 0, stdout "ok static_chain", 1000 calls of read_chain. */
#include <stdio.h>

__attribute__((noinline)) void *read_chain(void)
{
	void *chain;
	__asm__ volatile("mov %%r10, %0" : "=a"(chain));
	return chain;
}

int main(void)
{
	void *(*volatile callee)(void) = read_chain;
	int frame = 0, wrong = 0;
	for (int i = 0; i < 1000; i++)
		wrong += __builtin_call_with_static_chain(callee(), &frame) != (void *)&frame;
	if (wrong)
		return printf("FAIL %d calls lost r10\n", wrong), 1;
	puts("ok static_chain");
	return 0;
}
