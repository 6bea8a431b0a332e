/* many_threads THREADS CALLS: each thread calls work() CALLS times, in two halves. Between them all
 * the threads wait for each other, so they are all alive at once. */
#include "program.h"

#include <pthread.h>

static pthread_barrier_t barrier;
static int calls;

TRACED static void work(void)
{
	KEEP();
}

UNTRACED static void *run(void *unused)
{
	for (int i = 0; i < calls; i++) {
		if (i == calls / 2)
			pthread_barrier_wait(&barrier);
		work();
	}
	pthread_barrier_wait(&barrier);
	return unused;
}

UNTRACED int main(int argc, char **argv)
{
	REQUIRE(argc == 3);

	int count = atoi(argv[1]);
	pthread_t *threads = calloc((size_t)count, sizeof(*threads));
	pthread_attr_t attributes;

	calls = atoi(argv[2]);
	REQUIRE(threads && pthread_barrier_init(&barrier, NULL, (unsigned)count) == 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	for (int i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], &attributes, run, NULL) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}
