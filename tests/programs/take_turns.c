/* take_turns ROUNDS: four threads pass a turn around, under one mutex and with a condition variable
 * each. Nearly every turn has a wait, a release and a context switch. They share one CPU, where
 * switching is quickest. */
#include "program.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
	THREADS = 4,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t is_my_turn[THREADS];
static long turn, rounds;

TRACED static void take_turn(long me)
{
	pthread_mutex_lock(&mutex);
	while (turn != me)
		pthread_cond_wait(&is_my_turn[me], &mutex);
	turn = (me + 1) % THREADS;
	pthread_cond_signal(&is_my_turn[turn]);
	pthread_mutex_unlock(&mutex);
}

TRACED static void *play(void *me)
{
	for (long i = 0; i < rounds; i++)
		take_turn((long)me);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	cpu_set_t cpus;

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	CPU_ZERO(&cpus);
	CPU_SET((size_t)sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (long i = 0; i < THREADS; i++)
		pthread_cond_init(&is_my_turn[i], NULL);
	for (long i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, play, (void *)i) == 0);
	for (long i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}
