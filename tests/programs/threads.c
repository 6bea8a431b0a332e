/* threads [THREADS [CALLS [ROUNDS]]]: each of 3 threads calls work() 100,000 times. With ROUNDS,
 * that many sets of threads follow one another. No thread ends until all of its set have worked. */
#include "program.h"

#include <pthread.h>

static long calls = 100000;
static pthread_barrier_t all_done;

TRACED void work(void)
{
	KEEP();
}

UNTRACED static void *run(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (long i = 0; i < calls; i++)
		work();
	pthread_barrier_wait(&all_done);
	return unused;
}

UNTRACED int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 3;
	long rounds = argc > 3 ? atol(argv[3]) : 1;
	pthread_t *threads = calloc(count, sizeof(*threads));

	if (argc > 2)
		calls = atol(argv[2]);
	pthread_barrier_init(&all_done, NULL, count);
	while (rounds--) {
		for (long i = 0; i < count; i++)
			REQUIRE(pthread_create(&threads[i], NULL, run, NULL) == 0);
		for (long i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
	}
	free(threads);
	return 0;
}
