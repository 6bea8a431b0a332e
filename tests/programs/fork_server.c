/* fork_server REQUESTS CALLS [kill|plugins|wait]: forks a child for each request, and waits for it.
 * The child calls handle(), which calls step() CALLS times. With "kill" the child then dies of
 * SIGKILL. With "plugins" it also calls a function of ./libred.so or ./libblue.so, or neither, by
 * turns. With "wait" the server first reads a line. Prints the microseconds that a request took. */
#include "program.h"

#include <dlfcn.h>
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

UNTRACED static void call_plugin(const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "./lib%s.so", name);

	void *plugin = dlopen(path, RTLD_NOW);

	REQUIRE(plugin);
	((int (*)(int))dlsym(plugin, name))(1);
}

TRACED static void serve(int request, int calls, const char *how)
{
	int is_killed = strcmp(how, "kill") == 0;
	int status;
	pid_t child = fork();

	if (child == 0) {
		handle(calls);
		if (strcmp(how, "plugins") == 0 && request % 3)
			call_plugin(request % 3 == 1 ? "red" : "blue");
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

	const char *how = argc > 3 ? argv[3] : "";
	int requests = atoi(argv[1]);

	if (strcmp(how, "wait") == 0)
		getchar();

	double start_us = now_us();

	for (int i = 0; i < requests; i++)
		serve(i, atoi(argv[2]), how);
	printf("%.1f\n", (now_us() - start_us) / requests);
}
