/* The activity "vectors" of attach_target.c on AArch64. It loads the registers, spins or sleeps,
 * and stores them again. It also has a signal stack, which must stay. */
#include <sys/auxv.h>

#define EACH_OF_16 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define EACH_OF_32 EACH_OF_16 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define GENERAL "1,2,3,4,5,6,7,9,10,11,12,13,14,15,16,17,18,23,24,25,26,27,28,30"
#define CLOBBERED                                                                                  \
	"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",    \
		"x14", "x15", "x16", "x17", "x18", "x23", "x24", "x25", "x26", "x27", "x28",       \
		"x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11",   \
		"v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22",       \
		"v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory"

struct registers {
	uint64_t general[32]; /* with the flags and fpsr in place of x0 and x8 */
	char vectors[35 * 256];
};

#define SHORT(move, base)                                                                          \
	".irp n," EACH_OF_32 "\n" move " q\\n, [" base ", 256 + 16 * \\n]\n.endr\n"
#define SCALABLE(move, base)                                                                       \
	".arch_extension sve\n add x0, " base ", 256\n"                                            \
	".irp n," EACH_OF_16 "\n" move " p\\n, [x0, \\n, mul vl]\n.endr\n"                         \
	".irp n," EACH_OF_32 "\n" move " z\\n, [x0, \\n + 2, mul vl]\n.endr\n"
#define SPIN_A_WHILE "mov x0, 0x100000\n 1: sub x0, x0, 1\n cbnz x0, 1b\n"
#define SLEEP_A_WHILE "mov x0, %[time]\n mov x8, 101\n svc 0\n cbz x0, 1f\n brk 0\n 1:"

#define HOLD_REGISTERS(vectors, meanwhile)                                                         \
	__asm__ volatile(                                                                          \
		vectors("ldr", "%[in]") "ldr x0, [%[in]]\n msr nzcv, x0\n ldr x0, [%[in], 64]\n "  \
					"msr fpsr, x0\n"                                           \
					".irp n," GENERAL                                          \
					"\n ldr x\\n, [%[in], 8 * \\n]\n.endr\n" meanwhile         \
					".irp n," GENERAL                                          \
					"\n str x\\n, [%[out], 8 * \\n]\n.endr\n"                  \
					"mrs x0, nzcv\n str x0, [%[out]]\n mrs x0, fpsr\n str "    \
					"x0, [%[out], 64]\n" vectors("str", "%[out]")              \
		:                                                                                  \
		: [in] "r"(&in), [out] "r"(&out), [time] "r"(&time)                                \
		: CLOBBERED)

static void hold_registers(bool sleeps)
{
	static struct registers in, out;
	static char signal_stack[65536];
	static const struct timespec time = { 0, 50000000 };
	bool has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
	stack_t stack = { .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) };

	for (size_t i = 0; i < sizeof(in); i++)
		((char *)&in)[i] = (char)(i * 7 + i / 64);
	in.general[0] = 0xa0000000;
	in.general[1] = 0; /* nanosleep's second argument */
	in.general[8] = 0x15;
	out = in;
	REQUIRE(sigaltstack(&stack, NULL) == 0);
	while (!must_end) {
		if (sleeps)
			HOLD_REGISTERS(SHORT, SLEEP_A_WHILE);
		else if (has_sve)
			HOLD_REGISTERS(SCALABLE, SPIN_A_WHILE);
		else
			HOLD_REGISTERS(SHORT, SPIN_A_WHILE);
		REQUIRE(memcmp(&in, &out, sizeof(in)) == 0);
	}
	REQUIRE(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &stack) == 0);
	REQUIRE(stack.ss_sp == signal_stack);
}

static void use_vectors(void)
{
	hold_registers(false);
}

static void sleep_with_vectors(void)
{
	hold_registers(true);
}
