#include "preload/loader/probe.h"

#include "preload/event/cpu.h"

#include <cpuid.h>
#include <string.h>
#include <sys/mman.h>

const char xr_vdso_clock_name[] = "__vdso_clock_gettime";

void xr_probe_cpu(void)
{
	unsigned eax, ebx, ecx, edx;

	xr_cpu.has_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;
}

bool xr_probe_counter(const char *clocksource)
{
	const unsigned power_leaf = 0x80000007;
	const unsigned invariant_tsc = 1 << 8;
	unsigned eax, ebx, ecx, edx;

	/* A hypervisor may hide the invariant TSC flag although the kernel trusts the TSC. */
	return strcmp(clocksource, "tsc\n") == 0 ||
	       (__get_cpuid(power_leaf, &eax, &ebx, &ecx, &edx) && edx & invariant_tsc);
}

int xr_probe_code_protection(const struct xr_target *target)
{
	(void)target;
	return PROT_READ | PROT_EXEC;
}
