/* Until its input ends: busy threads that check their results, a timer signal whose handler makes
 * calls, and a loop that loads and unloads two plugins. Something to patch under. */
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#ifndef ALARM_US
#define ALARM_US 500
#endif

static atomic_bool stopping;

TRACED long triple(long x)
{
	return 3 * x;
}

TRACED long triple_if_odd(long x)
{
	return x & 1 ? triple(x) : x;
}

TRACED void on_alarm(int number)
{
	REQUIRE(triple(number) == 3L * SIGALRM);
}

UNTRACED static void *compute(void *unused)
{
	for (long i = 0; !stopping; i++) {
		REQUIRE(triple_if_odd(i) == (i & 1 ? 3 * i : i));
		for (int j = 0; j < 20; j++)
			SPIN();
	}
	return unused;
}

UNTRACED static void *reload(void *unused)
{
	for (long i = 0; !stopping; i++) {
		void *library = dlopen(i & 1 ? "./libodd.so" : "./libeven.so", RTLD_NOW);

		REQUIRE(library);

		long (*function)(long) = (long (*)(long))dlsym(library, i & 1 ? "odd" : "even");

		REQUIRE(function(i) == i + 1);
		usleep(i % 500);
		REQUIRE(function(i) == i + 1 && dlclose(library) == 0);
	}
	return unused;
}

UNTRACED int main(void)
{
	void *(*const jobs[])(void *) = { compute, compute, reload };
	pthread_t threads[3];
	char line[16];

	signal(SIGALRM, on_alarm);
	ualarm(ALARM_US, ALARM_US);
	for (int i = 0; i < 3; i++)
		REQUIRE(pthread_create(&threads[i], NULL, jobs[i], NULL) == 0);
	while (fgets(line, sizeof(line), stdin))
		dprintf(STDOUT_FILENO, "ok\n");
	stopping = 1;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
