/* Leaves functions by jump: mutual tail recursion, and a conditional tail call taken half the time.
 * Extra flags: -Os (makes clang emit the conditional form).
 * Right result: exit 0, stdout "ok tail_calls", calls: ping 501, pong 500, maybe_bump 1000, bump
 * 500. */
#include "program.h"

static volatile int bumps, start = 1000;

int pong(int left, int hops);

__attribute__((noinline)) int ping(int left, int hops)
{
	if (left == 0)
		return hops;
	MUST_TAIL return pong(left - 1, hops + 1);
}
__attribute__((noinline)) int pong(int left, int hops)
{
	MUST_TAIL return ping(left - 1, hops + 1);
}
__attribute__((noinline)) void bump(void)
{
	bumps = bumps + 1;
}
__attribute__((noinline)) void maybe_bump(int odd)
{
	if (odd)
		bump();
}

int main(void)
{
	int hops = ping(start, 0);
	for (int i = 0; i < 1000; i++)
		maybe_bump(i & 1);
	if (hops != 1000 || bumps != 500)
		return printf("FAIL hops=%d bumps=%d\n", hops, bumps), 1;
	puts("ok tail_calls");
	return 0;
}
