#include "preload/event/thread_stack.h"

#include "preload/event/contexts.h"
#include "preload/event/state.h"

#include <pthread.h>

enum {
	SEARCHED_WORDS = 224, /* glibc's thread descriptor is larger than this */
	MOST_BYTES_PAST_DESCRIPTOR = 4 * XR_PAGE_BYTES,
};

/* glibc puts a new thread's descriptor at the top of its stack, and keeps the stack's start and
 * size side by side in it. Their offset is private, so look for two words that describe memory
 * which ends just past the descriptor. The main thread's has none. */
struct xr_sp_range xr_thread_stack(void)
{
	const uintptr_t self = pthread_self();
	const uintptr_t *words = (const uintptr_t *)self;

	for (int i = 0; i + 1 < SEARCHED_WORDS; i++) {
		uintptr_t start = words[i];
		uintptr_t size_bytes = words[i + 1];

		if (start > size_bytes && start < self &&
		    start + size_bytes - self <
			    MOST_BYTES_PAST_DESCRIPTOR + xr_tls_bytes_above_descriptor())
			return xr_sp_range(start, size_bytes);
	}
	return xr_config.main_stack;
}
