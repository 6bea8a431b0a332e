/* A thread calls exec as soon as something starts to attach to the threads before it. */
#include "program.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

enum {
	THREADS = 1000
};

static char *program;

TRACED static void *park(void *unused)
{
	for (;;)
		pause();
	return unused;
}

UNTRACED static void *exec_when_seized(void *unused)
{
	int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	char status[512] = "";

	puts("ready");
	do
		REQUIRE(pread(fd, status, sizeof(status) - 1, 0) > 0);
	while (strstr(status, "TracerPid:\t0\n") && access("switched", F_OK) != 0);
	REQUIRE(execl(program, program, "again", NULL) == 0);
	return unused;
}

UNTRACED int main(int argc, char **argv)
{
	pthread_t thread;

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc > 1)
		return puts("again") < 0;
	program = argv[0];
	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&thread, NULL, park, NULL) == 0);
	REQUIRE(pthread_create(&thread, NULL, exec_when_seized, NULL) == 0);
	park(NULL);
}
