/* Runs sleds of every form with a pattern in each general, vector and predicate register and in the
 * flags, and finds it all there afterwards. The calls start on a new thread and cross many blocks,
 * so they take each path. x16 and x17 are compared only where they can be live. */
#include "../program.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

/* The assembly knows this layout. */
struct state {
	uint64_t general[30];
	uint64_t flags;
	uint64_t fp_status;
	_Alignas(16) uint8_t vectors[34 * 256]; /* with SVE, the predicates follow them */
};

__attribute__((used)) struct state before, after;
__attribute__((used)) bool has_sve;

/* Each loads `before`, calls its function, and stores `after`. */
__attribute__((visibility("hidden"))) void probe_returns(void), probe_jumps(void),
	probe_logs_argument(void), probe_nothing(void), probe_jumps_through_x17(void),
	probe_events(void);
__attribute__((visibility("hidden"))) void landing(void);

#define UP_TO_15 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define UP_TO_29 UP_TO_15 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29"
__asm__(".text\n .arch_extension sve\n"
	".macro ADDRESS register, name\n"
	"	adrp \\register, \\name; add \\register, \\register, :lo12:\\name\n"
	".endm\n"
	/* Loads or stores the vectors of the state at x30. */
	".macro VECTORS move\n"
	"	add x1, x30, 256\n"
	"	ADDRESS x0, has_sve\n"
	"	ldrb w0, [x0]; cbnz w0, 1f\n"
	"	.irp n," UP_TO_29 ",30,31\n \\move q\\n, [x1, 16 * \\n]\n .endr\n"
	"	b 2f\n"
	"1:	.irp n," UP_TO_29 ",30,31\n \\move z\\n, [x1, \\n, mul vl]\n .endr\n"
	"	addvl x1, x1, 16; addvl x1, x1, 16\n"
	"	.irp n," UP_TO_15 "\n \\move p\\n, [x1, \\n, mul vl]\n .endr\n"
	"2:\n"
	".endm\n"
	".macro CALLEE_SAVED move\n"
	"	.irp n,18,19,20,21,22,23,24,25,26,27,28,29,30\n \\move x\\n, [sp, 8 * \\n]\n "
	".endr\n"
	"	.irp n,8,9,10,11,12,13,14,15\n \\move d\\n, [sp, 8 * \\n]\n .endr\n"
	".endm\n"
	".irp name,returns,jumps,logs_argument,nothing,jumps_through_x17,events\n"
	"probe_\\name:\n"
	"	hint 34; sub sp, sp, 256\n"
	"	CALLEE_SAVED str\n"
	"	ADDRESS x30, before\n"
	"	VECTORS ldr\n"
	"	ldp x0, x1, [x30, 240]; msr nzcv, x0; msr fpsr, x1\n"
	"	.irp n," UP_TO_29 "\n ldr x\\n, [x30, 8 * \\n]\n .endr\n"
	"	bl \\name\n"
	"	ADDRESS x30, after\n"
	"	.irp n," UP_TO_29 "\n str x\\n, [x30, 8 * \\n]\n .endr\n"
	"	mrs x0, nzcv; mrs x1, fpsr; stp x0, x1, [x30, 240]\n"
	"	VECTORS str\n"
	"	CALLEE_SAVED ldr\n"
	"	add sp, sp, 256; ret\n"
	".endr\n"
	/* The entry in the instrumentation map for a sled that starts here. */
	".macro SLED function, kind\n"
	"1:	.pushsection xray_instr_map, \"a\"\n"
	"	.quad 1b - ., \\function - .; .byte \\kind, 1, 2; .skip 13\n"
	"	.popsection\n"
	".endm\n"
	"nothing:\n"
	"landing: hint 34; ret\n"
	/* Only a tail call, which clang would give an entry sled too. */
	"jumps_through_x17:\n"
	"	SLED jumps_through_x17, 2\n"
	"	b .+32; .rept 7; nop; .endr\n"
	"	br x17\n"
	/* A typed event of 3 bytes at x1, and a custom event whose size is in x30. */
	"events:\n"
	"	SLED events, 5\n"
	"	b .+36; stp x0, x1, [sp, -32]!; str x2, [sp, 16]\n"
	"	mov x0, x16; mov x1, x1; mov x2, x0; bl .; ldr x2, [sp, 16]; ldp x0, x1, [sp], 32\n"
	"	str x30, [sp, -16]!; mov x30, 3\n"
	"	SLED events, 4\n"
	"	b .+24; stp x0, x1, [sp, -16]!; mov x0, x1; mov x1, x30; bl .; ldp x0, x1, [sp], "
	"16\n"
	"	sub x30, x30, 3; cbz x30, 1f; brk 0\n"
	"1:	ldr x30, [sp], 16; ret\n");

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

UNTRACED static void *run(void *unused)
{
	void (*const probes[])(void) = { probe_returns, probe_jumps, probe_logs_argument,
					 probe_jumps_through_x17, probe_events };

	probe_nothing();

	const struct state expected = after;

	REQUIRE(memcmp(&after, &before, offsetof(struct state, vectors) + 32UL * 16) == 0);
	for (int i = 0; i < 50000; i++) {
		probes[i % 5]();
		if (i % 5 < 3)
			memcpy(after.general + 16, before.general + 16, 2 * sizeof(uint64_t));
		REQUIRE(memcmp(&after, &expected, sizeof(after)) == 0);
	}
	return unused;
}

UNTRACED int main(void)
{
	pthread_t thread;

	has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
	for (size_t i = 0; i < sizeof(before); i++)
		((uint8_t *)&before)[i] = (uint8_t)rand();
	before.general[0] = 3;
	before.general[1] = (uintptr_t) "abc";
	before.general[17] = (uintptr_t)landing;
	before.flags = 0x90000000; /* N and V, which no compare of ours leaves */
	before.fp_status = 0x15;
	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
	return pthread_join(thread, NULL);
}
