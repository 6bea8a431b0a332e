/* A new thread's first traced call is in a signal handler on a small guarded alternate stack
 * (the kernel's minimum plus 2 KiB). Extra flags: -pthread.
 * Right result: exit 0, stdout "ok small_altstack", 100 calls of on_altstack. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile sig_atomic_t hits;

__attribute__((noinline)) void on_altstack(int sig)
{
	hits = hits + (sig == SIGUSR1);
}

__attribute__((xray_never_instrument)) static void *run(void *arg)
{
	if (sigaltstack(arg, NULL))
		return NULL;
	for (int i = 0; i < 100; i++)
		raise(SIGUSR1);
	return NULL;
}

int main(void)
{
	size_t guard = 65536, size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
	char *area = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED || mprotect(area + guard, size, PROT_READ | PROT_WRITE))
		return 2;
	stack_t stack = { .ss_sp = area + guard, .ss_size = size };
	struct sigaction action = { .sa_handler = on_altstack, .sa_flags = SA_ONSTACK };
	pthread_t thread;
	if (sigaction(SIGUSR1, &action, NULL))
		return 2;
	if (pthread_create(&thread, NULL, run, &stack) || pthread_join(thread, NULL))
		return 2;
	if (hits != 100)
		return puts("FAIL hits"), 1;
	puts("ok small_altstack");
	return 0;
}
