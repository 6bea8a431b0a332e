/* Keeps a value spilled in the red zone across a conditional tail call, which clang 14 and 16 put a
 * sled before. Extra flags: -Os. Right result: exit 0, stdout "ok tail_red_zone", 1000 calls of
 * store_or_leave. */
#include <stdio.h>

static volatile int left, take_branch;
static volatile double stored;

__attribute__((noinline)) void leave(void)
{
	left = left + 1;
}

__attribute__((noinline)) void store_or_leave(double value, int go)
{
	__asm__ volatile("" ::
				 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
				   "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
				   "xmm15");
	if (go)
		leave();
	else
		stored = value;
}

int main(void)
{
	for (int i = 0; i < 1000; i++) {
		store_or_leave(i, take_branch);
		if (stored != i)
			return puts("FAIL spill overwritten"), 1;
	}
	puts("ok tail_red_zone");
	return 0;
}
