/* Moves between the first two CPUs that it may use, and prints where it makes each call. */
#include "program.h"

#include <sched.h>

TRACED void here(void)
{
	KEEP();
}

UNTRACED int main(void)
{
	cpu_set_t allowed, one;
	int cpus[2], count = 0;

	REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	for (int cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[count++] = cpu;
	for (int i = 0; i < 100; i++) {
		CPU_ZERO(&one);
		CPU_SET(cpus[i % count], &one);
		REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
		here();
		printf("%d\n", cpus[i % count]);
	}
	return 0;
}
