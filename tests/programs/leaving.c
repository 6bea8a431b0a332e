/* Leaves calls without returning, in the way that its first argument names. The time that each
 * function spends is a sleep, so it has a lower bound on any machine. */
#include "program.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <string.h>

enum {
	UNIT_US = 20000,
	SIGNAL_STACK_BYTES = 64 << 10
};

#define SPEND(units) (usleep((units)*UNIT_US), ({ KEEP(); }))

static sigjmp_buf target;
static void *builtin_target[5];
static sem_t started;
static const char *how;

UNTRACED static int is(const char *name)
{
	return strcmp(how, name) == 0;
}

TRACED static void on_signal(int number)
{
	if (number == SIGUSR1 && is("signal_jump"))
		siglongjmp(target, 1);
	KEEP();
}

/* clang lacks these there. */
#ifdef __aarch64__
#define __builtin_setjmp(buffer) ((void)(buffer), abort(), 0)
#define __builtin_longjmp(buffer, value) abort()
#endif

TRACED static void thrower(int units)
{
	if (units)
		SPEND(units);
	if (is("longjmp") || is("many"))
		siglongjmp(target, 1);
	if (is("builtin"))
		__builtin_longjmp(builtin_target, 1);
	if (is("exit"))
		pthread_exit(NULL);
	if (is("cancel")) {
		sem_post(&started);
		for (;;)
			pause();
	}
	raise(SIGUSR1);
	KEEP();
}

TRACED static void relay(int units)
{
	volatile char large_frame[100000];

	large_frame[units] = 0;
	thrower(units);
	(void)large_frame[units];
}

TRACED static void after(void)
{
	KEEP();
}

TRACED static void catcher(int units)
{
	if (sigsetjmp(target, is("signal_jump")) == 0)
		relay(units);
	if (units)
		SPEND(3 * units);
	after();
	KEEP();
}

/* This kind of jump calls no library function. */
TRACED static void builtin_catcher(void)
{
	if (__builtin_setjmp(builtin_target) == 0)
		relay(1);
	SPEND(3);
	after();
	KEEP();
}

TRACED static void *worker(void *unused)
{
	relay(1);
	return unused;
}

TRACED static int passes_on(void)
{
	MUST_TAIL return pause();
}

TRACED static void request(void)
{
	ualarm(3 * UNIT_US, UNIT_US);
	passes_on();
	KEEP();
}

static void ignore(int number) UNTRACED;
static void ignore(int number)
{
	(void)number;
}

int main(int argc, char **argv)
{
	char signal_stack[SIGNAL_STACK_BYTES];
	/* The signal stack is above the interrupted calls, or far below them. */
	stack_t stack = { argc > 2 ? signal_stack : malloc(SIGNAL_STACK_BYTES), 0,
			  SIGNAL_STACK_BYTES };
	pthread_t thread;

	how = argv[1];
	REQUIRE(sigaltstack(&stack, NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	if (is("cancel") || is("exit")) {
		sem_init(&started, 0, 0);
		REQUIRE(pthread_create(&thread, NULL, worker, NULL) == 0);
		if (is("cancel")) {
			sem_wait(&started);
			SPEND(3);
			pthread_cancel(thread);
		}
		pthread_join(thread, NULL);
	} else if (is("many")) {
		for (long left = strtol(argv[2], NULL, 10); left; left--)
			catcher(0);
	} else if (is("tail")) {
		signal(SIGALRM, ignore);
		request();
	} else {
		for (int i = 0; i < 3; i++)
			is("builtin") ? builtin_catcher() : catcher(1);
	}
	return 0;
}
