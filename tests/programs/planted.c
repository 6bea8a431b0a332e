/* Serves requests, of which five are slow, each for another reason. For each request it prints its
 * number, and by the kernel's counters its duration, CPU time, wait for a CPU and major faults. */
#include "program.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum {
	MS = 1000000,
	PLANTED_MS = 200,
	PAGE_BYTES = 4096,
	FILE_PAGES = 256,
	RIVALS = 3,
	SHORT_COMPUTATIONS = 8,
	PIPE_OVERFLOW_BYTES = 1 << 20,
};

enum planted {
	LOCK = 10,
	POLL = 20,
	COMPUTING = 30,
	PREEMPTED = 40,
	FAULTS = 50,
	REQUESTS = 60
};

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_held, rivals_stop;
static int pipe_fds[2], file_fd;
static volatile char *pages;

UNTRACED static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

UNTRACED static void spin(long cpu_ns)
{
	for (long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
	     now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		KEEP();
}

TRACED static void *write_back(void *unused)
{
	static char bytes[PIPE_OVERFLOW_BYTES];

	pthread_mutex_lock(&cache_lock);
	is_held = true;
	REQUIRE(write(pipe_fds[1], bytes, sizeof(bytes)) == sizeof(bytes));
	pthread_mutex_unlock(&cache_lock);
	return unused;
}

UNTRACED static void *read_late(void *unused)
{
	static char bytes[PIPE_OVERFLOW_BYTES];

	usleep(4 * PLANTED_MS * 1000);
	for (ssize_t left = sizeof(bytes); left > 0;)
		left -= read(pipe_fds[0], bytes, sizeof(bytes));
	return unused;
}

UNTRACED static void *rival(void *unused)
{
	while (!rivals_stop)
		KEEP();
	return unused;
}

TRACED static void look_up(void)
{
	pthread_mutex_lock(&cache_lock);
	pthread_mutex_unlock(&cache_lock);
	KEEP();
}

TRACED static void fetch(int timeout_ms)
{
	poll(NULL, 0, timeout_ms);
	KEEP();
}

TRACED static void compress(long cpu_ns)
{
	spin(cpu_ns);
	KEEP();
}

/* It does little work, however long it takes. */
TRACED static void innocent(long cpu_ns)
{
	spin(cpu_ns);
	KEEP();
}

TRACED static void touch(int count)
{
	for (int i = 0; i < count; i++)
		(void)pages[(size_t)i * PAGE_BYTES];
}

TRACED __attribute__((xray_log_args(1))) static void request(long number)
{
	look_up();
	fetch(number == POLL ? PLANTED_MS : 0);
	/* On a busy machine, only the short ones that follow get through without being preempted.
	 */
	if (number > COMPUTING && number <= COMPUTING + SHORT_COMPUTATIONS)
		compress(MS / 2);
	compress(number == COMPUTING ? PLANTED_MS * MS : 1000);
	innocent(number == PREEMPTED ? PLANTED_MS * MS / 4 : 1000);
	touch(number == FAULTS ? FILE_PAGES : 0);
	KEEP();
}

UNTRACED static void map_cold_file(void)
{
	static char bytes[FILE_PAGES * PAGE_BYTES] = { 1 };

	file_fd = open("cold", O_RDWR | O_CREAT | O_TRUNC, 0600);
	REQUIRE(write(file_fd, bytes, sizeof(bytes)) == sizeof(bytes) && fsync(file_fd) == 0);
	REQUIRE(posix_fadvise(file_fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
	pages = mmap(NULL, sizeof(bytes), PROT_READ, MAP_SHARED, file_fd, 0);
	REQUIRE(pages != MAP_FAILED && madvise((void *)pages, sizeof(bytes), MADV_RANDOM) == 0);
}

/* Returns how many threads it started. */
UNTRACED static int plant(long number, pthread_t *threads)
{
	cpu_set_t one = { 0 };

	if (number == LOCK) {
		REQUIRE(pipe(pipe_fds) == 0);
		REQUIRE(pthread_create(&threads[0], NULL, write_back, NULL) == 0);
		while (!is_held)
			usleep(1000);
		REQUIRE(pthread_create(&threads[1], NULL, read_late, NULL) == 0);
		return 2;
	}
	if (number == FAULTS)
		map_cold_file();
	if (number != PREEMPTED)
		return 0;
	CPU_SET(sched_getcpu(), &one);
	REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
	for (int i = 0; i < RIVALS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, rival, NULL) == 0);
	return RIVALS;
}

/* How long this thread has waited for a CPU, by the kernel's count. */
UNTRACED static long queued_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char line[100], *rest = line;

	REQUIRE(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
	REQUIRE(strtol(line, &rest, 10) >= 0);
	return strtol(rest, NULL, 10);
}

UNTRACED int main(void)
{
	for (long number = 0; number < REQUESTS; number++) {
		pthread_t threads[RIVALS];
		int started = plant(number, threads);
		struct rusage before, after;

		getrusage(RUSAGE_THREAD, &before);

		long queue_ns = queued_ns(), cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
		long wall_ns = now_ns(CLOCK_MONOTONIC);

		request(number);
		wall_ns = now_ns(CLOCK_MONOTONIC) - wall_ns;
		cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		queue_ns = queued_ns() - queue_ns;
		getrusage(RUSAGE_THREAD, &after);
		rivals_stop = number == PREEMPTED;
		while (started--)
			pthread_join(threads[started], NULL);
		printf("%ld %ld %ld %ld %ld\n", number, wall_ns, cpu_ns, queue_ns,
		       after.ru_majflt - before.ru_majflt);
	}
	return 0;
}
