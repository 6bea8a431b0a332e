/* A timer signal interrupts a tight loop of traced calls, so handlers often land inside the tracer.
 * Extra flags: none.
 * Right result: exit 0, stdout "ok signal_storm", 200000 calls of work, 200 calls of in_handler. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;
static volatile long total;

__attribute__((noinline)) void work(void)
{
	total = total + 1;
}
__attribute__((noinline)) void in_handler(void)
{
	ticks = ticks + 1;
}

static void on_alarm(int sig)
{
	(void)sig;
	if (ticks < 200)
		in_handler();
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };
	struct itimerval on = { { 0, 100 }, { 0, 100 } }, off = { { 0, 0 }, { 0, 0 } };
	if (sigaction(SIGALRM, &action, NULL) || setitimer(ITIMER_REAL, &on, NULL))
		return 2;
	for (int i = 0; i < 200000; i++)
		work();
	while (ticks < 200) {
	}
	if (setitimer(ITIMER_REAL, &off, NULL))
		return 2;
	if (total != 200000)
		return puts("FAIL total"), 1;
	puts("ok signal_storm");
	return 0;
}
