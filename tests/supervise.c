/* supervise SECONDS COMMAND...: runs one end-to-end case, and answers for every process that it
 * starts, daemons included, by being their subreaper. Exits with the command's status, or fails if
 * the time runs out or a process outlives the command. No descendant survives either way. */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	GRACE_S = 5
};

static sigset_t awaited;

/* Reaps until `last` has ended, or with 0 until every child has. False if a signal came first. */
static bool reap(pid_t last, unsigned timeout_s, int *status)
{
	alarm(timeout_s);
	do {
		pid_t pid;

		while ((pid = waitpid(-1, status, WNOHANG | __WALL)) > 0)
			if (pid == last)
				return true;
		if (pid < 0)
			return true;
	} while (sigwaitinfo(&awaited, NULL) == SIGCHLD);
	return false;
}

/* A killed child hands its own children to us, so this goes on until there are none. */
static void kill_descendants(void)
{
	char *word = NULL;
	size_t size = 0;

	do {
		FILE *children = fopen("/proc/thread-self/children", "re");

		if (!children)
			err(EXIT_FAILURE, "cannot list the processes that are left");
		while (getdelim(&word, &size, ' ', children) > 0)
			kill((pid_t)strtol(word, NULL, 10), SIGKILL);
		fclose(children);
	} while (waitpid(-1, NULL, __WALL) > 0);
	free(word);
}

int main(int argc, char **argv)
{
	sigset_t original;
	int status = 0;

	if (argc < 3)
		errx(2, "usage: supervise SECONDS COMMAND...");
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGALRM);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigprocmask(SIG_BLOCK, &awaited, &original);
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	pid_t command = fork();

	if (command < 0)
		err(EXIT_FAILURE, "fork");
	if (command == 0) {
		/* Some CI runners ignore it, which would turn a closed pipe into a failure. */
		signal(SIGPIPE, SIG_DFL);
		sigprocmask(SIG_SETMASK, &original, NULL);
		execvp(argv[2], argv + 2);
		err(EXIT_FAILURE, "%s", argv[2]);
	}

	int result = EXIT_FAILURE;

	if (!reap(command, (unsigned)strtoul(argv[1], NULL, 10), &status))
		warnx("not finished after %s seconds", argv[1]);
	else if (WIFEXITED(status))
		result = WEXITSTATUS(status);
	if (result == EXIT_SUCCESS && !reap(0, GRACE_S, &status)) {
		warnx("a process was left running");
		result = EXIT_FAILURE;
	}
	kill_descendants();
	return result;
}
