/* errno is 0 when main starts, and no call changes it: not a thread's first, nor a child's. */
#include "program.h"

#include <errno.h>
#include <pthread.h>

TRACED void work(void)
{
	KEEP();
}

UNTRACED static void *run(void *unused)
{
	for (int i = 1; i <= 10000; i++) {
		errno = i;
		work();
		KEEP();
		REQUIRE(errno == i);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	REQUIRE(errno == 0);
	run(NULL);
	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0);

	pid_t child = fork();

	run(NULL);
	if (child)
		await_success(child);
	return 0;
}
