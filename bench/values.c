/* values FUNCTION BATCHES: calls `add` or `measure` 100,000 times a batch, and prints the thread's
 * CPU time for a call in the median batch, in nanoseconds. */
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRACED __attribute__((noinline, aligned(64), xray_always_instrument))

enum {
	CALLS = 100000,
	MAX_BATCHES = 1000,
};

static volatile long sink;
/* Volatile, or the compiler makes a copy of measure() that takes no argument. */
static const char *volatile statement = "SELECT name FROM users";

TRACED long add(long a, long b)
{
	return a + b;
}

TRACED int measure(const char *text)
{
	return *(const volatile char *)text;
}

UNTRACED static double time_batch(int with_string)
{
	double started_ns = cpu_ns();

	for (long i = 0; i < CALLS; i++)
		sink = with_string ? measure(statement) : add(i, 2);
	return (cpu_ns() - started_ns) / CALLS;
}

UNTRACED int main(int argc, char **argv)
{
	long batches = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	double batch_ns[MAX_BATCHES];

	if (batches < 1 || batches > MAX_BATCHES) {
		fputs("usage: values add|measure BATCHES\n", stderr);
		return 2;
	}
	for (long i = 0; i < batches; i++)
		batch_ns[i] = time_batch(strcmp(argv[1], "measure") == 0);
	printf("%f\n", median(batch_ns, batches));
	return EXIT_SUCCESS;
}
