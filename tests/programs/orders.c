/* Serves orders whose values are known. Order 13 is slow, and has the text of $REMARK.
 *	orders [COUNT]		30 orders, or that many
 *	orders crash		dies inside order 13
 *	orders fibers		two orders take turns on fibers */
#include "program.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <xrayd.h>

enum size {
	SMALL,
	MEDIUM,
	LARGE
};

struct order {
	const char *item;
	struct order *next;
};

static const char *mode = "";
static ucontext_t scheduler, fibers[2];

TRACED int fetch(const char *item, int delay_us)
{
	if (delay_us && strcmp(mode, "crash") == 0)
		raise(SIGKILL);
	if (delay_us) {
		xrayd_annotate("%s", item);
		usleep(delay_us);
	}

	int length = (int)strlen(item);

	KEEP();
	return length;
}

TRACED long serve(int id, enum size size, const struct order *order)
{
	xrayd_annotate("user=u%d, odd=%d", id % 3, id % 2);
	if (strcmp(mode, "fibers") == 0) {
		swapcontext(&fibers[id], &scheduler);
		xrayd_annotate("resumed %d", id);
	}
	fetch("menu", 0);
	fetch(order->item, id == 13 ? 200000 : 0);
	KEEP();
	return -id * 10L - size;
}

UNTRACED static void take_order(int id)
{
	const char *remark = getenv("REMARK");
	struct order order = { id == 13 && remark ? remark : id % 2 ? "tea" : "cake", NULL };

	REQUIRE(serve(id, (enum size)(id % 3), &order) <= 0);
}

UNTRACED static void run_fibers(void)
{
	static char stacks[2][1 << 16];

	for (int id = 0; id < 2; id++) {
		getcontext(&fibers[id]);
		fibers[id].uc_stack =
			(stack_t){ .ss_sp = stacks[id], .ss_size = sizeof(stacks[id]) };
		fibers[id].uc_link = &scheduler;
		makecontext(&fibers[id], (void (*)(void))take_order, 1, id);
	}
	for (int turn = 0; turn < 4; turn++)
		swapcontext(&scheduler, &fibers[turn % 2]);
}

UNTRACED int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "fibers") == 0)
		run_fibers();
	else
		for (int id = 0; id < (count ? count : 30); id++)
			take_order(id);
	return 0;
}
