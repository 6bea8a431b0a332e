/* jailed WHO: two forked workers call serve() 100 times each, after a chroot to ./jail.
 *	parent	the parent calls chroot, and waits for them
 *	daemon	the same, but it ends before they start
 *	child	each worker calls chroot before its first event */
#include "program.h"

#include <string.h>

TRACED void serve(void)
{
	KEEP();
}

UNTRACED int main(int argc, char **argv)
{
	int parent_lives[2];
	char byte;

	REQUIRE(argc == 2 && pipe(parent_lives) == 0);

	int in_child = strcmp(argv[1], "child") == 0, is_daemon = strcmp(argv[1], "daemon") == 0;

	REQUIRE(in_child || chroot("jail") == 0);
	close(STDERR_FILENO);
	for (int worker = 0; worker < 2; worker++) {
		if (fork() != 0)
			continue;
		close(parent_lives[1]);
		REQUIRE(!is_daemon || read(parent_lives[0], &byte, 1) == 0);
		REQUIRE(!in_child || chroot("jail") == 0);
		for (int i = 0; i < 100; i++)
			serve();
		_exit(0);
	}
	if (is_daemon)
		_exit(0);
	for (int status; wait(&status) > 0;)
		REQUIRE(status == 0);
	return 0;
}
