/* An ordinary program to trace: three threads count the primes in the ranges that they take from
 * a shared queue. Nothing in it knows about xrayd.
 *
 *	clang -O2 -pthread -fxray-instrument -fxray-instruction-threshold=1 primes.c -o primes
 *	LD_PRELOAD=libxraypreload.so ./primes
 *	xrayctl report
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* An inlined function has no calls to trace. */
#define NOINLINE __attribute__((noinline))

enum {
	THREADS = 3,
	RANGES = 300,
	RANGE_SIZE = 1000
};

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned next_range;

NOINLINE static unsigned take_range(void)
{
	pthread_mutex_lock(&queue_lock);
	unsigned range = next_range++;
	pthread_mutex_unlock(&queue_lock);
	return range;
}

NOINLINE static bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return number >= 2;
}

NOINLINE static unsigned count_primes(unsigned range)
{
	unsigned count = 0;

	for (unsigned i = 0; i < RANGE_SIZE; i++)
		count += is_prime(range * RANGE_SIZE + i);
	return count;
}

static void *worker(void *result)
{
	unsigned *count = result;

	for (unsigned range = take_range(); range < RANGES; range = take_range())
		*count += count_primes(range);
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	unsigned counts[THREADS] = { 0 };
	unsigned total = 0;

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, worker, &counts[i]) != 0)
			return EXIT_FAILURE;
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		total += counts[i];
	}
	printf("%u primes below %d\n", total, RANGES * RANGE_SIZE);
	return EXIT_SUCCESS;
}
