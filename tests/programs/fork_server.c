/* fork_server REQUESTS CALLS [kill]: forks a child for each request, and waits for it. The child
 * calls handle(), which calls step() CALLS times. With "kill" the child then dies of SIGKILL.
 * Prints the microseconds that a request took. */
#include "program.h"

#include <string.h>
#include <time.h>

TRACED static void step(void)
{
	KEEP();
}

TRACED static void handle(int calls)
{
	for (int i = 0; i < calls; i++)
		step();
	KEEP();
}

TRACED static void serve(int calls, int is_killed)
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		handle(calls);
		if (is_killed)
			raise(SIGKILL);
		exit(0);
	}
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	REQUIRE(status == (is_killed ? SIGKILL : 0));
}

UNTRACED static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

UNTRACED int main(int argc, char **argv)
{
	REQUIRE(argc >= 3);

	int requests = atoi(argv[1]);
	double start_us = now_us();

	for (int i = 0; i < requests; i++)
		serve(atoi(argv[2]), argc > 3 && strcmp(argv[3], "kill") == 0);
	printf("%.1f\n", (now_us() - start_us) / requests);
}
