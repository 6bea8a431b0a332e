/* The main thread ends, which leaves /proc/self without its maps and memory. Another goes on. */
#include "program.h"

#include <pthread.h>

TRACED void afterwards(void)
{
	KEEP();
}

UNTRACED static void *run(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	for (int i = 0; i < 50000; i++)
		afterwards();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run, (void *)pthread_self()) == 0);
	pthread_exit(NULL);
}
