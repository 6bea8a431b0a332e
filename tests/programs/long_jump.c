/* longjmp leaves two traced frames at a time. */
#include "program.h"

#include <setjmp.h>

static jmp_buf escape;

TRACED void inner(int leave)
{
	if (leave)
		longjmp(escape, 1);
}

TRACED void middle(int leave)
{
	inner(leave);
	KEEP();
}

TRACED int outer(int leave)
{
	if (setjmp(escape))
		return 1;
	middle(leave);
	return 0;
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		REQUIRE(outer(i % 4 == 0) == (i % 4 == 0));
	return 0;
}
