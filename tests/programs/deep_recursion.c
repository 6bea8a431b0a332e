/* Recurses 20000 frames deep, past the fixed shadow stacks that tracers tend to have.
 * Extra flags: none.
 * Right result: exit 0, stdout "ok deep_recursion", 20000 calls of descend, 1 call of bottom. */
#include <stdio.h>

static volatile int unwound, reached;

__attribute__((noinline)) void bottom(void)
{
	reached = 1;
}

__attribute__((noinline)) void descend(int left)
{
	if (left > 1)
		descend(left - 1);
	else
		bottom();
	unwound = unwound + 1;
}

int main(void)
{
	descend(20000);
	if (!reached || unwound != 20000)
		return puts("FAIL"), 1;
	puts("ok deep_recursion");
	return 0;
}
