/* main returns while one thread is parked with buffered records and another is still making calls.
 * Extra flags: -pthread. The count of spin is not fixed.
 * Right result: exit 0, stdout "ok exit_live_threads", 100 calls of before_park. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int parked, spins;

__attribute__((noinline)) void before_park(void)
{
	parked++;
}
__attribute__((noinline)) void spin(void)
{
	spins = 1;
}

static void *sleeper(void *arg)
{
	(void)arg;
	for (int i = 0; i < 100; i++)
		before_park();
	for (;;)
		pause();
}

static void *spinner(void *arg)
{
	(void)arg;
	for (;;) {
		spin();
		for (int i = 0; i < 100; i++)
			__asm__ volatile("");
	}
}

int main(void)
{
	pthread_t first, second;
	if (pthread_create(&first, NULL, sleeper, NULL))
		return 2;
	if (pthread_create(&second, NULL, spinner, NULL))
		return 2;
	do
		usleep(5000);
	while (parked < 100 || !spins);
	puts("ok exit_live_threads");
	return 0;
}
