/* A timer's handler leaves by siglongjmp, mostly from inside the tracer. Tracing must go on. */
#include "program.h"

#include <setjmp.h>

static sigjmp_buf restart;
static volatile int jumps;

TRACED void spin(void)
{
	KEEP();
}

TRACED void in_handler(int number)
{
	(void)number;
	jumps = jumps + 1;
	siglongjmp(restart, 1);
}

TRACED void afterwards(void)
{
	KEEP();
}

UNTRACED int main(void)
{
	signal(SIGALRM, in_handler);
	sigsetjmp(restart, 1);
	if (jumps < 1000) {
		ualarm(20 + jumps % 50, 0);
		for (int i = 0; i < 20000; i++)
			spin();
		for (;;)
			pause();
	}
	for (int i = 0; i < 1000; i++)
		afterwards();
	return 0;
}
