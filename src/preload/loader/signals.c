#include "preload/loader/signals.h"

#include "preload/event/growth.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

static void on_flush_signal(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	(void)context;
	if (xr_header())
		xr_session_ask_flush();
}

static void on_bus_error(int signal, siginfo_t *info, void *context)
{
	const uint64_t default_action[4] = { 0 };

	(void)context;
	if (info->si_code > 0 && xr_growth_replace_mapping((uintptr_t)info->si_addr))
		return;
	/* A fault recurs when the handler returns, but a signal from kill() must be resent. */
	xr_sys(rt_sigaction, signal, default_action, 0, sizeof(uint64_t));
	if (info->si_code <= 0 || info->si_code == BUS_MCEERR_AO)
		raise(signal);
}

static void install(int signal, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction old;

	if (sigaction(signal, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
		sigaction(signal, &action, NULL);
}

void xr_signals_install_flush(void)
{
	install(SIGUSR2, on_flush_signal);
}

void xr_signals_install_bus_error(void)
{
	install(SIGBUS, on_bus_error);
}
