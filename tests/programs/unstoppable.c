/* Waits in vfork(), where a tracer cannot stop it, until its input ends. */
#include "program.h"

TRACED int main(void)
{
	char byte;
	pid_t child = vfork(); // NOLINT(*vfork)

	// NOLINTBEGIN(clang-analyzer-unix.Vfork)
	if (child == 0) {
		while (read(STDIN_FILENO, &byte, 1) == 1 && write(STDOUT_FILENO, &byte, 1) == 1)
			;
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-unix.Vfork)
	await_success(child);
	return 0;
}
