/* Does what each line of its input says, and answers with one line. Only the calls that are asked
 * for are traced, so a test knows every event. */
#include "program.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

static sem_t parked;
static volatile sig_atomic_t signals;

TRACED void alpha(void)
{
	KEEP();
}

TRACED void beta(void)
{
	KEEP();
}

TRACED void nap(long duration_ms)
{
	usleep(duration_ms * 1000);
	KEEP();
}

TRACED void nest(long depth)
{
	if (depth > 1)
		nest(depth - 1);
	KEEP();
}

static void serve(void);

/* Serves further commands from inside a traced call, until "leave". */
TRACED void inside(void)
{
	puts("ok");
	serve();
	KEEP();
}

UNTRACED static void repeat(void (*function)(void), long count)
{
	while (count--)
		function();
}

UNTRACED static void *call_and_park(void *count)
{
	repeat(beta, (long)count);
	sem_post(&parked);
	for (;;)
		pause();
}

UNTRACED static void call_in_thread(long count)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, call_and_park, (void *)count) == 0);
	sem_wait(&parked);
}

UNTRACED static void call_in_child(pid_t (*split)(void), long count)
{
	pid_t child = split();

	if (child == 0) {
		repeat(beta, count);
		_exit(0);
	}
	await_success(child);
}

UNTRACED static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Calls the function NAME of libNAME.so, which is found by the usual search. */
UNTRACED static void use_plugin(const char *name, long count, int flags, int unload)
{
	char file[80];

	snprintf(file, sizeof(file), "lib%s.so", name);

	void *library = dlopen(file, RTLD_NOW | flags);

	if (!library)
		errx(EXIT_FAILURE, "%s", dlerror());

	long (*function)(long) = (long (*)(long))dlsym(library, name);

	for (long i = 0; i < count; i++)
		REQUIRE(function(i) == i + 1);
	REQUIRE(!unload || dlclose(library) == 0);
}

UNTRACED static void count_signal(int number)
{
	signals = signals + (number == SIGUSR2);
}

#define IS(word) (strcmp(command, word) == 0)

/* Returns the answer: for most commands, the nanoseconds that they took. */
UNTRACED static long obey(const char *command, long n, const char *name)
{
	long started_ns = now_ns();

	if (IS("alpha"))
		repeat(alpha, n);
	else if (IS("beta"))
		repeat(beta, n);
	else if (IS("nap"))
		nap(n);
	else if (IS("nest"))
		nest(n);
	else if (IS("inside"))
		inside();
	else if (IS("load"))
		use_plugin(name, n, 0, 0);
	else if (IS("borrow"))
		use_plugin(name, n, 0, 1);
	else if (IS("deepbind"))
		use_plugin(name, n, RTLD_DEEPBIND, 1);
	else if (IS("park"))
		call_in_thread(n);
	else if (IS("daemon"))
		REQUIRE(daemon(0, 1) == 0);
	else if (IS("pause"))
		usleep(n * 1000);
	else if (IS("setuid"))
		REQUIRE(setgid(n) == 0 && setuid(n) == 0);
	else if (IS("undumpable"))
		prctl(PR_SET_DUMPABLE, 0);
	else if (IS("handle"))
		signal(SIGUSR2, count_signal);
	else if (IS("signals"))
		return signals;
	else if (IS("pid"))
		return getpid();
	else if (IS("fork"))
		call_in_child(fork, n);
	else if (IS("_Fork"))
		call_in_child(_Fork, n);
	else if (IS("segv"))
		*(volatile int *)n = 0;
	else if (IS("abort"))
		abort();
	else if (IS("_exit"))
		_exit((int)n);
	else
		REQUIRE(!"a known command");
	return now_ns() - started_ns;
}

UNTRACED static void serve(void)
{
	char line[128], command[16], name[64] = "plugin";

	while (fgets(line, sizeof(line), stdin) && strcmp(line, "leave\n") != 0) {
		long n = 0;

		REQUIRE(sscanf(line, "%15s %ld %63s", command, &n, name) >= 1);
		printf("%ld\n", obey(command, n, name));
	}
}

UNTRACED int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&parked, 0, 0);
	serve();
	return 0;
}
