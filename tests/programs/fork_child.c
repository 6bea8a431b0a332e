/* Forks with records still buffered; parent and child both go on calling and exit normally.
 * Extra flags: none. Counts are summed over both processes.
 * Right result: exit 0, stdout "ok fork_child", calls: before_fork 100, in_child 200, in_parent
 * 300. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int total;

__attribute__((noinline)) void before_fork(void)
{
	total = total + 1;
}
__attribute__((noinline)) void in_child(void)
{
	total = total + 2;
}
__attribute__((noinline)) void in_parent(void)
{
	total = total + 3;
}

int main(void)
{
	int status;
	for (int i = 0; i < 100; i++)
		before_fork();
	pid_t child = fork();
	if (child < 0)
		return 2;
	if (child == 0) {
		for (int i = 0; i < 200; i++)
			in_child();
		return total != 500;
	}
	for (int i = 0; i < 300; i++)
		in_parent();
	if (waitpid(child, &status, 0) != child || status || total != 1000)
		return puts("FAIL"), 1;
	puts("ok fork_child");
	return 0;
}
