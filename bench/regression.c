/* A program for `xrayctl diff` to compare with itself: parse() does WORK percent of its usual work.
 */
#include <stdint.h>

#ifndef WORK
#define WORK 100
#endif

enum {
	REQUESTS = 1000,
	STEPS = 20000,
};

#define STAGE(name, steps)                                                                         \
	__attribute__((noinline, xray_always_instrument)) static uint64_t name(uint64_t state)     \
	{                                                                                          \
		for (int i = 0; i < (steps); i++)                                                  \
			state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;                        \
		return state;                                                                      \
	}

STAGE(parse, STEPS / 100 * WORK)
STAGE(look_up, 2 * STEPS)
STAGE(reply, STEPS / 2)

int main(void)
{
	uint64_t state = 1;

	for (int i = 0; i < REQUESTS; i++)
		state = reply(look_up(parse(state)));
	return state == 0;
}
