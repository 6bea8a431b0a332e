/* Calls empty functions with a pattern in every general, vector and mask register, and finds it all
 * there afterwards. The calls start on a new thread and cross many blocks, so they take each path.
 */
#include "../program.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

enum {
	XSAVE_BYTES = 4096,
	XMM_AT = 160,
	XMM_BYTES = 256,
	HEADER_AT = 512,
	EXTENDED_AT = 576
};

struct state {
	_Alignas(64) uint8_t xsave[XSAVE_BYTES];
	uint64_t general[15];
};

struct state before, after;
__attribute__((used)) void (*target)(void);
void probe(void); /* loads `before`, calls `target`, stores `after` */

#define GENERAL "rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15"
#define VECTOR_COMPONENTS "mov $0xe6, %eax\n xor %edx, %edx\n"
__asm__(".text\n probe:\n"
	".irp r,rbx,rbp,r12,r13,r14,r15,rax\n push %\\r\n .endr\n" VECTOR_COMPONENTS
	"xrstor before(%rip)\n"
	".set at, 4096\n .irp r," GENERAL "\n mov before+at(%rip), %\\r\n .set at, at+8\n .endr\n"
	"call *target(%rip)\n"
	".set at, 4096\n .irp r," GENERAL
	"\n mov %\\r, after+at(%rip)\n .set at, at+8\n .endr\n" VECTOR_COMPONENTS
	"xsave after(%rip)\n"
	".irp r,rax,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n ret\n");

UNTRACED static void reference(void)
{
	KEEP();
}

TRACED void returns(void)
{
	KEEP();
}

TRACED void jumps(void)
{
	MUST_TAIL return returns();
}

TRACED __attribute__((xray_log_args(1))) void logs_argument(long argument)
{
	(void)argument;
	KEEP();
}

UNTRACED static void *run(void *expected)
{
	void (*const targets[])(void) = { returns, jumps, (void (*)(void))logs_argument };

	for (int i = 0; i < 30000; i++) {
		target = targets[i % 3];
		probe();
		REQUIRE(memcmp(after.general, before.general, sizeof(after.general)) == 0);
		REQUIRE(memcmp(after.xsave, expected, XSAVE_BYTES) == 0);
	}
	return NULL;
}

UNTRACED static void fill(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)rand();
}

UNTRACED int main(void)
{
	if (!__builtin_cpu_supports("avx"))
		return 77;
	target = reference;
	before.xsave[24] = 0x80; /* MXCSR's default */
	before.xsave[25] = 0x1f;
	before.xsave[HEADER_AT] = __builtin_cpu_supports("avx512f") ? 0xe6 : 0x06;
	fill(before.xsave + XMM_AT, XMM_BYTES);
	fill(before.xsave + EXTENDED_AT, XSAVE_BYTES - EXTENDED_AT);
	fill(before.general, sizeof(before.general));
	probe();

	struct state expected = after;
	pthread_t thread;

	REQUIRE(memcmp(after.xsave + XMM_AT, before.xsave + XMM_AT, XMM_BYTES) == 0);
	REQUIRE(pthread_create(&thread, NULL, run, expected.xsave) == 0);
	return pthread_join(thread, NULL);
}
