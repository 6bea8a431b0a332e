/* locks mutex|read|write LOOPS: times an uncontended lock and unlock, each followed by so many
 * turns of an empty loop. Batches alternate between calls through the PLT and through pointers,
 * which are never redirected. Prints the median CPU time of the second kind, and the median of how
 * much longer the first takes, in nanoseconds. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	PAIRS = 20000,
	BATCHES = 101,
};

static long work_loops;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void work(void)
{
	for (long i = 0; i < work_loops; i++)
		__asm__ volatile("");
}

/* A macro, so that an import is called by its name. */
#define TIME_BATCH(lock, unlock, object)                                                           \
	({                                                                                         \
		double started_ns = cpu_ns();                                                      \
		for (int pair = 0; pair < PAIRS; pair++) {                                         \
			lock(object);                                                              \
			work();                                                                    \
			unlock(object);                                                            \
			work();                                                                    \
		}                                                                                  \
		(cpu_ns() - started_ns) / PAIRS;                                                   \
	})

static double time_imports(char kind)
{
	if (kind == 'm')
		return TIME_BATCH(pthread_mutex_lock, pthread_mutex_unlock, &mutex);
	if (kind == 'r')
		return TIME_BATCH(pthread_rwlock_rdlock, pthread_rwlock_unlock, &rwlock);
	return TIME_BATCH(pthread_rwlock_wrlock, pthread_rwlock_unlock, &rwlock);
}

static double time_pointers(char kind)
{
	int (*lock)(void *) =
		(int (*)(void *))dlsym(RTLD_DEFAULT, kind == 'm'   ? "pthread_mutex_lock"
						     : kind == 'r' ? "pthread_rwlock_rdlock"
								   : "pthread_rwlock_wrlock");
	int (*unlock)(void *) = (int (*)(void *))dlsym(
		RTLD_DEFAULT, kind == 'm' ? "pthread_mutex_unlock" : "pthread_rwlock_unlock");
	void *object = kind == 'm' ? (void *)&mutex : (void *)&rwlock;

	return TIME_BATCH(lock, unlock, object);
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

static double median(double samples[BATCHES])
{
	qsort(samples, BATCHES, sizeof(*samples), compare);
	return samples[BATCHES / 2];
}

int main(int argc, char **argv)
{
	double pointers_ns[BATCHES], extra_ns[BATCHES];
	pthread_t thread;

	if (argc != 3 || !strchr("mrw", *argv[1]) || pthread_create(&thread, NULL, idle, NULL)) {
		fputs("usage: locks mutex|read|write LOOPS\n", stderr);
		return 2;
	}
	work_loops = strtol(argv[2], NULL, 10);
	for (int i = 0; i < BATCHES; i++) {
		pointers_ns[i] = time_pointers(*argv[1]);
		extra_ns[i] = time_imports(*argv[1]) - pointers_ns[i];
	}
	printf("%f %f\n", median(pointers_ns), median(extra_ns));
	usleep(1); /* shows in the trace whether the imports were redirected */
	return EXIT_SUCCESS;
}
