/* Two swapcontext coroutines yield from inside traced functions, so exits come out of stack order.
 * Extra flags: none.
 * Right result: exit 0, stdout "ok coroutines", 500 calls each of produce and consume. */
#include <stdio.h>
#include <ucontext.h>

static ucontext_t main_context, producer_context;
static char producer_stack[256 * 1024];
static volatile int slot;

__attribute__((noinline)) int produce(int value)
{
	slot = value;
	return swapcontext(&producer_context, &main_context) != 0;
}

__attribute__((noinline)) int consume(void)
{
	return swapcontext(&main_context, &producer_context) ? -1 : slot;
}

static void producer(void)
{
	for (int i = 0; i < 500; i++)
		if (produce(i))
			return;
}

int main(void)
{
	if (getcontext(&producer_context))
		return 2;
	producer_context.uc_stack =
		(stack_t){ .ss_sp = producer_stack, .ss_size = sizeof producer_stack };
	producer_context.uc_link = &main_context;
	makecontext(&producer_context, producer, 0);
	for (int i = 0; i < 500; i++)
		if (consume() != i)
			return puts("FAIL order"), 1;
	if (swapcontext(&main_context, &producer_context))
		return 2; /* let the producer finish */
	puts("ok coroutines");
	return 0;
}
