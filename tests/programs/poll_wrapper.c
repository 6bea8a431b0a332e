/* A library to preload, which wraps poll() and says so at each call. */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	puts("wrapped");
	return ((__typeof__(poll) *)dlsym(RTLD_NEXT, "poll"))(fds, nfds, timeout);
}
