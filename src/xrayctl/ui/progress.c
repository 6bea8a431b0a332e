#include "xrayctl/ui/progress.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	FIRST_DELAY_US = G_USEC_PER_SEC,
	REDRAW_US = G_USEC_PER_SEC / 10,
	BAR_COLUMNS = 30,
};

static gint64 next_draw_us; /* 0 before the first call; G_MAXINT64 for never */
static volatile sig_atomic_t drawn;

static void erase(void)
{
	static const char sequence[] = "\r\033[K";

	if (drawn && write(STDERR_FILENO, sequence, sizeof(sequence) - 1) >= 0)
		drawn = false;
}

static void erase_and_die(int number)
{
	erase();
	raise(number);
}

static void erase_on(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
		return;
	action = (struct sigaction){ .sa_handler = erase_and_die, .sa_flags = SA_RESETHAND };
	sigaction(number, &action, NULL);
}

void xr_progress_yield_to_stdout(void)
{
	if (isatty(STDOUT_FILENO))
		next_draw_us = G_MAXINT64;
}

void xr_progress_show(uint64_t done, uint64_t total)
{
	if (done >= total)
		erase();
	if (done >= total || next_draw_us == G_MAXINT64)
		return;

	gint64 now_us = g_get_monotonic_time();

	if (next_draw_us == 0)
		next_draw_us = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0
				       ? now_us + FIRST_DELAY_US
				       : G_MAXINT64;
	if (now_us < next_draw_us)
		return;
	next_draw_us = now_us + REDRAW_US;
	if (!drawn) {
		erase_on(SIGINT);
		erase_on(SIGTERM);
		erase_on(SIGPIPE);
	}

	double share = (double)done / (double)total;
	char bar[BAR_COLUMNS + 1] = "";

	memset(bar, '#', (size_t)(share * BAR_COLUMNS));
	drawn = true;
	fprintf(stderr, "\r[%-*s] %3.0f%%", BAR_COLUMNS, bar, 100 * share);
}
