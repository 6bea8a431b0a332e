/* locks mutex|read|write: prints the CPU time, in nanoseconds, of an uncontended lock and unlock in
 * the median batch. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	PAIRS = 100000,
	BATCHES = 51,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static double time_batch(char kind)
{
	double started_ns = cpu_ns();

	for (int i = 0; kind == 'm' && i < PAIRS; i++) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	for (int i = 0; kind != 'm' && i < PAIRS; i++) {
		if (kind == 'r')
			pthread_rwlock_rdlock(&rwlock);
		else
			pthread_rwlock_wrlock(&rwlock);
		pthread_rwlock_unlock(&rwlock);
	}
	return (cpu_ns() - started_ns) / PAIRS;
}

/* glibc uses atomic instructions only once the process has a second thread. */
static void *idle(void *unused)
{
	pause();
	return unused;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	double samples[BATCHES];
	pthread_t thread;

	if (argc != 2 || !strchr("mrw", *argv[1]) || pthread_create(&thread, NULL, idle, NULL)) {
		fputs("usage: locks mutex|read|write\n", stderr);
		return 2;
	}
	for (int i = 0; i < BATCHES; i++)
		samples[i] = time_batch(*argv[1]);
	qsort(samples, BATCHES, sizeof(*samples), compare);
	printf("%f\n", samples[BATCHES / 2]);
	usleep(1); /* shows in the trace whether the imports were redirected */
	return EXIT_SUCCESS;
}
