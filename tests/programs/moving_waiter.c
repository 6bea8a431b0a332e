/* moving_waiter FIRST_WAIT: a program to attach to, which goes from one wait to another when it
 *gets a line, and then prints "moved". It ends when its second wait, an epoll_wait, has reported a
 * second line. It prints "EINTR" for each call that failed so. The first wait is one of:
 *
 *	same-frame	the same call, with another epoll descriptor
 *	other-frame	a read
 *	handler		a read in the handler of SIGUSR1, which has interrupted the second wait
 *	before-flock	a read, and then a flock that only SIGUSR2 can end (AArch64) */
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
	FIRST,
	SECOND
};

static void say(const char *line)
{
	REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void move_on(void)
{
	char line[64];

	REQUIRE(read(STDIN_FILENO, line, sizeof(line)) > 0);
	say("moved\n");
}

static void wait_in_handler(int signal)
{
	(void)signal;
	say("handling\n");
	move_on();
}

static void do_nothing(int signal)
{
	(void)signal;
}

static int watch_input(uint32_t name)
{
	int fd = epoll_create1(0);

	REQUIRE(epoll_ctl(fd, EPOLL_CTL_ADD, STDIN_FILENO,
			  &(struct epoll_event){ EPOLLIN, { .u32 = name } }) == 0);
	return fd;
}

/* Returns the name of the epoll descriptor on which the kernel has waited. */
TRACED static uint32_t wait_for_input(int fd)
{
	struct epoll_event event;

	while (epoll_wait(fd, &event, 1, -1) != 1) {
		REQUIRE(errno == EINTR);
		say("EINTR\n");
	}
	return event.data.u32;
}

#ifdef __aarch64__
static void flock_without_libc(void)
{
	int holder = open(".", O_RDONLY), waiter = open(".", O_RDONLY);

	REQUIRE(flock(holder, LOCK_EX) == 0);

	register long result __asm__("x0") = waiter;
	register long operation __asm__("x1") = LOCK_EX;
	register long number __asm__("x8") = SYS_flock;

	__asm__ volatile("svc 0" : "+r"(result) : "r"(operation), "r"(number) : "memory");
	REQUIRE(result == -EINTR);
	say("flock: EINTR\n");
}
#else
#define flock_without_libc abort
#endif

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = wait_in_handler };
	int second = watch_input(SECOND);

	REQUIRE(argc == 2);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	say("ready\n");
	if (strcmp(argv[1], "same-frame") == 0)
		REQUIRE(wait_for_input(watch_input(FIRST)) == FIRST);
	if (strcmp(argv[1], "handler") != 0)
		move_on();
	if (strcmp(argv[1], "before-flock") == 0)
		flock_without_libc();
	say(wait_for_input(second) == SECOND ? "event on the second\n" : "event on the first\n");
	return 0;
}
