/* Turns on the kernel's no-write-and-execute policy (PR_SET_MDWE) and execs itself under it.
 * Extra flags: none. Exits 77 (skip) before Linux 6.3.
 * Right result: exit 0, stdout "ok wx_denied"; a complete trace has 100 calls of hardened.
 * A tracer that cannot patch under this policy must say so and leave the program unharmed. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	SET_MDWE = 65,
	REFUSE_EXEC_GAIN = 1
};

static volatile int total;

__attribute__((noinline)) void hardened(void)
{
	total = total + 1;
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		char again[] = "again";
		char *args[] = { argv[0], again, NULL };
		if (prctl(SET_MDWE, (unsigned long)REFUSE_EXEC_GAIN, 0UL, 0UL, 0UL))
			return 77;
		execv(argv[0], args);
		return 2;
	}
	for (int i = 0; i < 100; i++)
		hardened();
	if (total != 100)
		return puts("FAIL total"), 1;
	puts("ok wx_denied");
	return 0;
}
