/* fibers SWITCH PLACE THREADS ROUNDS UNIT_US
 *
 * Two fibers take turns. In each round `light` sleeps for one unit and `heavy` for three.
 * SWITCH is ucontext, boost, or asm for one that calls no library. PLACE says where the two
 * adjacent stacks are: up or down in static memory, or local to main(). With several THREADS, each
 * fiber moves to the next thread at every turn. */
#include "program.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <ucontext.h>

enum {
	STACK_BYTES = 32 << 10,
	MOST_THREADS = 4,
};

struct transfer {
	void *context;
	void *data;
};

/* Boost.Context's. */
__attribute__((weak)) struct transfer jump_fcontext(void *to, void *data);
__attribute__((weak)) void *make_fcontext(void *top, size_t size, void (*start)(struct transfer));

void switch_stacks(void **from, void *to);
#ifdef __x86_64__
enum {
	SAVED_REGISTERS = 6,
	RETURN_SLOT = 2
};

__asm__(".text\n"
	"switch_stacks:\n"
	"	push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
	"	ret\n");
#else
enum {
	SAVED_REGISTERS = 11,
	RETURN_SLOT = 1
};

/* This program keeps no value in a vector register across a switch. */
__asm__(".text\n"
	"switch_stacks:\n"
	"	sub sp, sp, 96\n"
	"	.irp n,19,20,21,22,23,24,25,26,27,28,29,30; str x\\n, [sp, 8 * (\\n - 19)]; .endr\n"
	"	mov x2, sp; str x2, [x0]; mov sp, x1\n"
	"	.irp n,19,20,21,22,23,24,25,26,27,28,29,30; ldr x\\n, [sp, 8 * (\\n - 19)]; .endr\n"
	"	add sp, sp, 96; ret\n");
#endif

struct context {
	ucontext_t ucontext;
	void *saved;
};

static struct context fibers[2], scheduler;
static _Alignas(16) char global[2 * STACK_BYTES];
static sem_t turns[MOST_THREADS];
static char kind;
static int running, threads, rounds, unit_us;

UNTRACED static void go(struct context *from, struct context *to)
{
	if (kind == 'u')
		swapcontext(&from->ucontext, &to->ucontext);
	else if (kind == 'a')
		switch_stacks(&from->saved, to->saved);
	else
		to->saved = jump_fcontext(to->saved, NULL).context;
	KEEP();
}

TRACED static void yield(void)
{
	go(&fibers[running], &scheduler);
	KEEP();
}

TRACED static void light(void)
{
	for (int i = 0; i < rounds; i++) {
		if (unit_us)
			usleep(unit_us);
		yield();
	}
	KEEP();
}

TRACED static void heavy(void)
{
	for (int i = 0; i < rounds; i++) {
		if (unit_us)
			usleep(3 * unit_us);
		yield();
	}
	KEEP();
}

UNTRACED static void start(void)
{
	running ? heavy() : light();
	go(&fibers[running], &scheduler);
}

UNTRACED static void start_boost(struct transfer from)
{
	scheduler.saved = from.context;
	start();
}

UNTRACED static void create(struct context *fiber, char *stack)
{
	void **top = (void **)(stack + STACK_BYTES);

	if (kind == 'u') {
		getcontext(&fiber->ucontext);
		fiber->ucontext.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
		makecontext(&fiber->ucontext, start, 0);
	} else if (kind == 'a') {
		top[-RETURN_SLOT] = (void *)start;
		fiber->saved = top - RETURN_SLOT - SAVED_REGISTERS;
	} else {
		fiber->saved = make_fcontext(top, STACK_BYTES, start_boost);
	}
}

TRACED static void *schedule(void *number)
{
	for (int turn = (int)(long)number; turn < 2 * (rounds + 1); turn += threads) {
		sem_wait(&turns[turn % threads]);
		running = turn % 2;
		go(&scheduler, &fibers[running]);
		sem_post(&turns[(turn + 1) % threads]);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	_Alignas(16) char local[2 * STACK_BYTES];
	pthread_t others[MOST_THREADS] = { 0 };

	REQUIRE(argc == 6);

	char *memory = strcmp(argv[2], "local") == 0 ? local : global;
	size_t first = strcmp(argv[2], "down") == 0;

	kind = argv[1][0];
	threads = (int)strtol(argv[3], NULL, 10);
	rounds = (int)strtol(argv[4], NULL, 10);
	unit_us = (int)strtol(argv[5], NULL, 10);
	create(&fibers[0], memory + first * STACK_BYTES);
	create(&fibers[1], memory + !first * (size_t)STACK_BYTES);
	for (int i = 0; i < threads; i++)
		sem_init(&turns[i], 0, i == 0);
	for (long i = 1; i < threads; i++)
		REQUIRE(pthread_create(&others[i], NULL, schedule, (void *)i) == 0);
	schedule(NULL);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	memset(fibers, 0, sizeof(fibers)); /* they may point to `local` */
	return 0;
}
