/* Linked into another test program, this sends all its events to a handler that changes whatever a
 * C function may. */
#include "program.h"

#include <errno.h>

int __xray_set_handler(void (*handler)(void));
int __xray_set_customevent_handler(void (*handler)(void));
int __xray_set_typedevent_handler(void (*handler)(void));
int __xray_patch(void);

static volatile long double sum;

UNTRACED static void wreck(void)
{
	REQUIRE((unsigned long)__builtin_frame_address(0) % 16 == 0);
	errno = EDOM;
	sum += 1.0L / 3;
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile("vpxord %zmm16, %zmm16, %zmm16\n kxnorw %k1, %k1, %k1");
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroall");
	__asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n or $-1, %%\\r\n .endr" ::
				 : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
				   "cc");
}

UNTRACED __attribute__((constructor)) static void install(void)
{
	REQUIRE(__xray_set_handler(wreck) && __xray_set_customevent_handler(wreck) &&
		__xray_set_typedevent_handler(wreck) && __xray_patch() == 1);
}

UNTRACED __attribute__((destructor)) static void check_it_ran(void)
{
	REQUIRE(sum > 0);
}
