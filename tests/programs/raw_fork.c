/* Forks that run no atfork handler, while another thread is making calls, and a grandchild. */
#include "program.h"

#include <pthread.h>
#include <sys/syscall.h>

TRACED void in_parent(void)
{
	KEEP();
}

TRACED void in_child(void)
{
	KEEP();
}

TRACED void in_thread(void)
{
	KEEP();
}

UNTRACED static void *run(void *unused)
{
	for (int i = 0; i < 500000; i++)
		in_thread();
	return unused;
}

UNTRACED static pid_t raw_clone(void)
{
	return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

UNTRACED static void branch(pid_t (*split)(void), int generations)
{
	pid_t child = split();

	if (child == 0) {
		for (int i = 0; i < 3000; i++)
			in_child();
		if (generations > 1)
			branch(split, generations - 1);
		_exit(0);
	}
	await_success(child);
}

UNTRACED int main(void)
{
	pid_t (*const splits[])(void) = { _Fork, raw_clone, fork };
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
	for (int i = 0; i < 3; i++) {
		in_parent();
		branch(splits[i], 2);
		in_parent();
	}
	return pthread_join(thread, NULL);
}
