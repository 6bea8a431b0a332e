/* backtrace() in a timer's handler, as a sampling profiler calls it, unwinds through the tracer. */
#include "program.h"

#include <execinfo.h>

enum {
	SAMPLES = 1000,
	MAX_DEPTH = 64
};

static void *outermost;
static volatile int samples, complete;

UNTRACED static void *find_outermost(void)
{
	void *frames[MAX_DEPTH];

	return frames[backtrace(frames, MAX_DEPTH) - 1];
}

TRACED void spin(void)
{
	KEEP();
}

TRACED void sample(int number)
{
	(void)number;
	complete = complete + (find_outermost() == outermost);
	samples = samples + 1;
	if (samples < SAMPLES)
		ualarm(50, 0);
}

UNTRACED int main(void)
{
	outermost = find_outermost();
	signal(SIGALRM, sample);
	ualarm(50, 0);
	while (samples < SAMPLES)
		spin();
	printf("%d of %d backtraces are complete\n", complete, SAMPLES);
	/* A sample can land on the jump between the sled and the library, which has no unwind
	 * table. */
	return complete < SAMPLES * 8 / 10;
}
