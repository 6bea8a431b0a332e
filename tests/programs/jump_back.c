/* Naps for 10 ms, sets its own CLOCK_MONOTONIC back by 2 s in a time namespace, and naps again.
 * It needs CAP_SYS_ADMIN, and exits with 77 if it cannot make the namespace. */
#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static volatile int naps;

__attribute__((noinline)) void nap(void)
{
	usleep(10000);
	naps = naps + 1;
}

__attribute__((noinline)) int jump_back(void)
{
	const char *offset = "monotonic -2 0\n";

	return unshare(CLONE_NEWTIME) == 0 &&
	       write(open("/proc/self/timens_offsets", O_WRONLY), offset, strlen(offset)) > 0 &&
	       setns(open("/proc/self/ns/time_for_children", O_RDONLY), CLONE_NEWTIME) == 0;
}

int main(void)
{
	nap();
	if (!jump_back())
		return 77;
	nap();
	return 0;
}
