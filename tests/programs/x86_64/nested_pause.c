/* Steps through xrayd_pause() as far as its first system call. After each instruction a signal
 * handler pauses around its one call. */
#include "../program.h"

#include <string.h>
#include <xrayd.h>

enum {
	TRAP_FLAG = 0x100
};

TRACED void hidden(void)
{
	KEEP();
}

UNTRACED static void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)number;
	(void)info;
	xrayd_pause();
	hidden();
	xrayd_resume();
	if (memcmp((const void *)registers[REG_RIP], "\x0f\x05", 2) == 0)
		registers[REG_EFL] &= ~TRAP_FLAG;
	else
		registers[REG_EFL] |= TRAP_FLAG;
}

UNTRACED int main(void)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	sigaction(SIGTRAP, &action, NULL);
	__asm__ volatile("int3");
	xrayd_pause();
	xrayd_resume();
	return 0;
}
