/* Threads are cancelled at any instruction, mostly inside the tracer, and their cleanup runs. */
#include "program.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t started;

TRACED void spin(void)
{
	KEEP();
}

TRACED void clean_up(void *count)
{
	++*(int *)count;
}

UNTRACED static void *run(void *count)
{
	pthread_cleanup_push(clean_up, count);
	sem_post(&started);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (int i = 0; i < 50000; i++)
		spin();
	for (;;)
		pause();
	pthread_cleanup_pop(0);
}

UNTRACED int main(void)
{
	int cleaned = 0;

	sem_init(&started, 0, 0);
	for (int i = 0; i < 200; i++) {
		pthread_t thread;
		void *result;

		REQUIRE(pthread_create(&thread, NULL, run, &cleaned) == 0);
		sem_wait(&started);
		usleep(i % 20);
		pthread_cancel(thread);
		REQUIRE(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	}
	return cleaned != 200;
}
