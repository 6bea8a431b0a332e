/* wait() returns the program's own children and then ECHILD, and SIGCHLD comes for no other. */
#include "program.h"

#include <errno.h>

TRACED void in_child(void)
{
	KEEP();
}

int main(void)
{
	sigset_t pending;
	int reaped = 0;

	sigemptyset(&pending);
	sigaddset(&pending, SIGCHLD);
	sigprocmask(SIG_BLOCK, &pending, NULL);
	REQUIRE(wait(NULL) == -1 && errno == ECHILD);
	REQUIRE(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD));
	for (int i = 0; i < 5; i++) {
		if (fork() == 0) {
			in_child();
			return 0;
		}
	}
	while (wait(NULL) > 0)
		reaped++;
	REQUIRE(errno == ECHILD && reaped == 5);
	return 0;
}
