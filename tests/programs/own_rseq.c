/* own_rseq first|vfork|fork: calls work() 1,000 times, and asks the kernel who has the thread's
 * rseq registration. With "first" the program takes it before any event. Otherwise the first event
 * is in a vfork child, or just before a fork, and the library must have it in the end. */
#include <linux/rseq.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNTRACED __attribute__((xray_never_instrument))

static __thread struct rseq area;

__attribute__((noinline)) void work(void)
{
	__asm__ volatile("");
}

UNTRACED static bool can_register(void)
{
	return syscall(SYS_rseq, &area, 32, 0, 0) == 0;
}

UNTRACED int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int status = 0;

	if (strcmp(mode, "first") == 0 && !can_register())
		return 1;
	if (strcmp(mode, "vfork") == 0 && vfork() == 0) { /* NOLINT: vfork is what this tests */
		work();					  /* NOLINT */
		_exit(0);
	}
	if (strcmp(mode, "fork") == 0) {
		work();
		if (fork() > 0)
			return wait(&status) < 0 || status != 0;
	}
	for (int i = 0; i < 1000; i++)
		work();
	return can_register();
}
