/* Starts children without fork: vfork (also as a thread's first call), posix_spawn and system. */
#include "program.h"

#include <pthread.h>
#include <spawn.h>

static char *self;

TRACED void in_vfork(void)
{
	KEEP();
}

TRACED void in_parent(void)
{
	KEEP();
}

TRACED void in_child(void)
{
	KEEP();
}

UNTRACED static void *run(void *unused)
{
	char *arguments[] = { self, self, NULL };

	for (int i = 0; i < 3; i++) {
		pid_t child = vfork();

		if (child == 0) {
			in_vfork();
			execv(self, arguments);
			_exit(1);
		}
		await_success(child);
		REQUIRE(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0);
		await_success(child);
		REQUIRE(system("exit 3") == 3 << 8);
		for (int j = 0; j < 5000; j++)
			in_parent();
	}
	return unused;
}

UNTRACED int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1) {
		in_child();
		return 0;
	}
	self = argv[0];
	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
	return pthread_join(thread, NULL);
}
