/* Closes every descriptor above 2 as daemons do, reuses the low numbers for its own empty file, and
 * checks that nothing else writes to it. Extra flags: none.
 * Right result: exit 0, stdout "ok closed_fds", 100 calls of before_close, 50000 of after_close. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int total;

__attribute__((noinline)) void before_close(void)
{
	total = total + 1;
}
__attribute__((noinline)) void after_close(void)
{
	total = total + 2;
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		before_close();
	closefrom(3);
	int file = memfd_create("mine", 0);
	if (file < 0)
		return 2;
	for (int fd = file + 1; fd < 32; fd++)
		if (dup2(file, fd) != fd)
			return 2;
	for (int i = 0; i < 50000; i++)
		after_close();
	off_t size = lseek(file, 0, SEEK_END);
	if (size != 0)
		return printf("FAIL %ld foreign bytes in my file\n", (long)size), 1;
	puts("ok closed_fds");
	return 0;
}
