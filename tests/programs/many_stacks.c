/* many_stacks CALLS [frames]: makes about CALLS calls, nearly each with a stack of its own. With
 * "frames" it marks a frame around every four calls instead. One call of `slow` sleeps. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
#include <xrayd.h>

#define TRACED __attribute__((noinline, xray_always_instrument))

enum {
	DEPTH = 40,
	FRAME_DEPTH = 4,
};

static uint64_t state = 1;
static volatile int returns;
static void (*const steps[8])(int);

#define STEP(name)                                                                                 \
	TRACED static void name(int depth)                                                         \
	{                                                                                          \
		state = state * 6364136223846793005U + 1442695040888963407U;                       \
		if (depth > 1)                                                                     \
			steps[state >> 61](depth - 1);                                             \
		returns = __LINE__;                                                                \
	}

STEP(step0)
STEP(step1)
STEP(step2)
STEP(step3)
STEP(step4)
STEP(step5)
STEP(step6)
STEP(step7)

static void (*const steps[8])(int) = { step0, step1, step2, step3, step4, step5, step6, step7 };

TRACED static void slow(void)
{
	usleep(20000);
	returns = 0;
}

TRACED int main(int argc, char **argv)
{
	long calls = argc > 1 ? atol(argv[1]) : 0;
	int depth = argc > 2 ? FRAME_DEPTH : DEPTH;

	for (long i = 0; i < calls / depth; i++) {
		if (argc > 2)
			xrayd_frame_begin(i % 2 ? "odd" : "even");
		step0(depth);
		if (i == calls / depth / 2)
			slow();
		if (argc > 2)
			xrayd_frame_end();
	}
	return 0;
}
