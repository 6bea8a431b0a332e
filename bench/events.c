/* events THREADS BATCHES [nofloor]: each thread calls an empty function 100,000 times a batch.
 * Between batches it runs the same loop around two others: the floor, which is two bare rdtsc, and
 * the limit for any tracer with sleds, which is two calls of a routine that only reads the counter.
 * Prints the thread's CPU time for an event in the median batch of each, in nanoseconds. */
#include "timing.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	CALLS = 100000,
	MAX_THREADS = 64,
	MAX_SAMPLES = 1 << 16
};

static long batches;
static bool with_floor;
static double traced_ns[MAX_SAMPLES], floor_ns[MAX_SAMPLES], bare_call_ns[MAX_SAMPLES];

__attribute__((noinline, aligned(64), xray_always_instrument)) void leaf(void)
{
	__asm__ volatile("");
}

UNTRACED __attribute__((noinline, aligned(64))) static void floor_leaf(void)
{
	__asm__ volatile("rdtsc\n rdtsc" ::: "rax", "rdx");
}

UNTRACED __attribute__((noinline, aligned(64))) static void read_counter(void)
{
	__asm__ volatile("rdtsc" ::: "rax", "rdx");
}

UNTRACED __attribute__((noinline, aligned(64))) static void bare_call_leaf(void)
{
	read_counter();
	read_counter();
	__asm__ volatile(""); /* so that the second is no tail call */
}

UNTRACED __attribute__((always_inline)) static inline double time_batch(void (*function)(void))
{
	double started_ns = cpu_ns();

	for (int i = 0; i < CALLS; i++)
		function();
	return (cpu_ns() - started_ns) / (2 * CALLS);
}

UNTRACED static void *run(void *thread)
{
	long first = (long)thread * batches;

	for (long i = first; i < first + batches; i++) {
		traced_ns[i] = time_batch(leaf);
		if (with_floor) {
			floor_ns[i] = time_batch(floor_leaf);
			bare_call_ns[i] = time_batch(bare_call_leaf);
		}
	}
	return NULL;
}

UNTRACED int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;

	batches = count ? strtol(argv[2], NULL, 10) : 0;
	with_floor = argc < 4;
	if (count < 1 || count > MAX_THREADS || batches < 1 || batches > MAX_SAMPLES / count) {
		fputs("usage: events THREADS BATCHES [nofloor]\n", stderr);
		return 2;
	}
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, run, (void *)i) != 0)
			return EXIT_FAILURE;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%f %f %f\n", median(traced_ns, count * batches), median(floor_ns, count * batches),
	       median(bare_call_ns, count * batches));
	return EXIT_SUCCESS;
}
