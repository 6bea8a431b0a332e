/* A library to preload, which makes the affinity mask seem to have 64 CPUs. */
#include <sched.h>

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
	(void)pid;
	CPU_ZERO_S(size, set);
	for (size_t cpu = 0; cpu < 64; cpu++)
		CPU_SET_S(cpu, size, set);
	return 0;
}
