/* Emits custom events from a leaf function, where stack alignment and the red zone are at risk.
 * Extra flags: -fxray-always-emit-customevents.
 * Right result: exit 0, stdout "ok event_in_leaf", 5000 calls of emit (and 5000 5-byte events). */
#include <stdio.h>

__attribute__((noinline)) long emit(long x)
{
	volatile long locals[8];
	long sum = 0;
	for (int i = 0; i < 8; i++)
		locals[i] = x + i;
	__xray_customevent("hello", 5);
	for (int i = 0; i < 8; i++)
		sum += locals[i];
	return sum;
}

int main(void)
{
	int wrong = 0;
	for (long i = 0; i < 5000; i++)
		wrong += emit(i) != 8 * i + 28;
	if (wrong)
		return printf("FAIL %d calls had locals overwritten\n", wrong), 1;
	puts("ok event_in_leaf");
	return 0;
}
