/* Preloaded into a collector, it makes the system's clocks miss some time that the time stamp
 * counter has counted. The file $MISSED holds two numbers: the nanoseconds that CLOCK_MONOTONIC has
 * missed, and those that CLOCK_BOOTTIME and CLOCK_REALTIME have. A suspend is missed by the first
 * alone, and a jump of the counter by all. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static const char *missed;

__attribute__((constructor)) static void set_up(void)
{
	const char *path = getenv("MISSED");
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0)
		abort();
	real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	missed = mmap(NULL, 64, PROT_READ, MAP_SHARED, fd, 0);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
	if (!missed)
		set_up();

	char *second;
	long monotonic_ns = strtol(missed, &second, 10), others_ns = strtol(second, NULL, 10);
	int result = real_clock_gettime(clock, now);
	long ns = now->tv_sec * 1000000000 + now->tv_nsec -
		  (clock == CLOCK_MONOTONIC ? monotonic_ns : others_ns);

	*now = (struct timespec){ ns / 1000000000, ns % 1000000000 };
	return result;
}
