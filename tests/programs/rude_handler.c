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
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile("vpxord %zmm16, %zmm16, %zmm16\n kxnorw %k1, %k1, %k1");
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroall");
	__asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n or $-1, %%\\r\n .endr" ::
				 : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
				   "cc");
#else
	/* A system call clears the SVE state. */
	getppid();
	__asm__ volatile(
		".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
		"movi v\\n\\().16b, 255\n .endr\n"
		".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n mov x\\n, -1\n .endr\n"
		"msr fpsr, xzr" ::
			: "cc");
#endif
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
