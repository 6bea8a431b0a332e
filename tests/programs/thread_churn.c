/* Runs 1000 short threads one after another; each needs a buffer and must hand it back.
 * Extra flags: -pthread.
 * Right result: exit 0, stdout "ok thread_churn", 1000 calls of short_thread, 3000 calls of step.
 */
#include <pthread.h>
#include <stdio.h>

static volatile int total;

__attribute__((noinline)) void step(void)
{
	total = total + 1;
}

__attribute__((noinline)) void *short_thread(void *arg)
{
	for (int i = 0; i < 3; i++)
		step();
	return arg;
}

int main(void)
{
	for (int i = 0; i < 1000; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, short_thread, NULL) || pthread_join(thread, NULL))
			return 2;
	}
	if (total != 3000)
		return puts("FAIL total"), 1;
	puts("ok thread_churn");
	return 0;
}
