/* A server with worker processes. It obeys one command a line, and answers each with a number:
 *
 *	fork		starts a worker, and answers with its pid
 *	_Fork		the same, without the fork handlers
 *	nest		has the newest worker start a worker of its own, and answers with that pid
 *	exec		starts `cat`, which has no sleds
 *	work N		has every worker call handle() N times
 *	undumpable	as in scripted_tracee.c, for itself and later workers
 *
 * The workers make no traced call until they are given work, and end when the input does. */
#include "program.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

enum {
	MAX_WORKERS = 64,
	NEST = -1
};

static int orders[MAX_WORKERS], answers[2], workers;

TRACED void handle(void)
{
	KEEP();
}

TRACED void never_called(void)
{
	KEEP();
}

UNTRACED static void answer(long number)
{
	REQUIRE(write(answers[1], &number, sizeof(number)) == sizeof(number));
}

UNTRACED static long await_answer(void)
{
	long number;

	REQUIRE(read(answers[0], &number, sizeof(number)) == sizeof(number));
	return number;
}

UNTRACED static void give(int worker, long order)
{
	REQUIRE(write(orders[worker], &order, sizeof(order)) == sizeof(order));
}

UNTRACED static void end_workers(void)
{
	while (workers)
		close(orders[--workers]);
	while (wait(NULL) > 0)
		continue;
}

/* Returns -1 in the parent, and the descriptor that its orders come from in the new worker. */
UNTRACED static int start_worker(pid_t (*split)(void))
{
	int ends[2];

	REQUIRE(workers < MAX_WORKERS && pipe2(ends, O_CLOEXEC) == 0);
	orders[workers++] = ends[1];

	pid_t child = split();

	REQUIRE(child >= 0);
	if (child > 0) {
		close(ends[0]);
		return -1;
	}
	end_workers();
	answer(getpid());
	return ends[0];
}

UNTRACED static void serve(int fd)
{
	for (long order; read(fd, &order, sizeof(order)) > 0;) {
		int nested_fd = order == NEST ? start_worker(fork) : -1;

		for (long i = 0; i < order; i++)
			handle();
		if (nested_fd >= 0)
			fd = nested_fd;
		else if (order != NEST && workers)
			give(0, order); /* and that one answers */
		else if (order != NEST)
			answer(0);
	}
	end_workers();
	_exit(0);
}

UNTRACED static long obey(const char *line)
{
	if (strncmp(line, "work ", 5) == 0) {
		for (int i = 0; i < workers; i++) {
			give(i, strtol(line + 5, NULL, 10));
			await_answer();
		}
		return 0;
	}
	if (strcmp(line, "undumpable\n") == 0)
		return prctl(PR_SET_DUMPABLE, 0);
	if (strcmp(line, "nest\n") == 0) {
		give(workers - 1, NEST);
		return await_answer();
	}

	int fd = start_worker(*line == '_' ? _Fork : fork);

	if (fd >= 0 && strcmp(line, "exec\n") == 0) {
		dup2(fd, STDIN_FILENO);
		REQUIRE(execlp("cat", "cat", NULL) == 0);
	}
	if (fd >= 0)
		serve(fd);
	return await_answer();
}

UNTRACED int main(void)
{
	REQUIRE(pipe2(answers, O_CLOEXEC) == 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (char line[64]; fgets(line, sizeof(line), stdin);)
		printf("%ld\n", obey(line));
	end_workers();
	return 0;
}
