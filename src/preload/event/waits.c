#include "preload/event/waits.h"

#include "common/bitmap.h"
#include "common/fdr.h"
#include "preload/event/emit.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/event/wait_switch.h"

#include <pthread.h>

/* From glibc's nptl, where they are private. They only decide what is recorded: the call itself is
 * always made. */
enum {
	MUTEX_TYPE_MASK = 3,
	MUTEX_ROBUST = 16,
	MUTEX_INHERITS_PRIORITY = 32,
	MUTEX_PROTECTS_PRIORITY = 64,
	MUTEX_CEILING_SHIFT = 19, /* such a mutex keeps its ceiling in the lock word */
	MUTEX_LOCKED = 1,	  /* a higher lock word means that it has waiters */

	RWLOCK_READER_SHIFT = 3,
	CONDITION_WAITER_SHIFT = 3,
};

_Static_assert(offsetof(pthread_mutex_t, __data.__lock) == 0, "");
_Static_assert(offsetof(pthread_rwlock_t, __data.__readers) == 0, "");
_Static_assert(offsetof(pthread_rwlock_t, __data.__writers_futex) == XR_RWLOCK_WRITERS_FUTEX, "");

/* Other threads are changing every lock that we look at. */
#define PEEK(field) ((uint32_t)__atomic_load_n(&(field), __ATOMIC_RELAXED))

uint32_t xr_wait_contention_mask(enum xr_wait_type type)
{
	switch (type) {
	case XR_WAIT_MUTEX:
		return UINT32_MAX;
	case XR_WAIT_MUTEX_UNLOCK:
		return ~(uint32_t)MUTEX_LOCKED;
	case XR_WAIT_READ_LOCK:
	case XR_WAIT_RWLOCK_UNLOCK:
		return XR_RWLOCK_WRITE_LOCKED;
	case XR_WAIT_WRITE_LOCK:
		return ~(uint32_t)XR_RWLOCK_WRITE_PHASE;
	default:
		return 0;
	}
}

static uint32_t own_tid(void)
{
	uint64_t first = atomic_load_explicit(&xr_process.first_generation, memory_order_relaxed);

	return first && xr_thread.first_generation == first ? xr_thread.label.tid
							    : (uint32_t)xr_sys(gettid);
}

static uint32_t lock_word(const pthread_mutex_t *mutex)
{
	uint32_t word = PEEK(mutex->__data.__lock);

	return mutex->__data.__kind & MUTEX_PROTECTS_PRIORITY ? word % (1 << MUTEX_CEILING_SHIFT)
							      : word;
}

static bool word_has_tid(const pthread_mutex_t *mutex)
{
	return mutex->__data.__kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY);
}

static bool mutex_is_taken(const pthread_mutex_t *mutex, uint64_t *holder)
{
	int type = mutex->__data.__kind & MUTEX_TYPE_MASK;
	uint32_t word = lock_word(mutex);

	*holder = word_has_tid(mutex) ? word & FUTEX_TID_MASK : PEEK(mutex->__data.__owner);
	if (word_has_tid(mutex) ? !*holder : !word)
		return false;
	/* These two return at once to their holder. Any other deadlocks, which should be seen. */
	return (type != PTHREAD_MUTEX_RECURSIVE && type != PTHREAD_MUTEX_ERRORCHECK) ||
	       *holder != own_tid();
}

static bool mutex_will_wake(const pthread_mutex_t *mutex)
{
	if ((mutex->__data.__kind & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE &&
	    PEEK(mutex->__data.__count) > 1)
		return false;
	return word_has_tid(mutex) ? lock_word(mutex) & FUTEX_WAITERS
				   : lock_word(mutex) > MUTEX_LOCKED;
}

static bool rwlock_is_taken(const pthread_rwlock_t *lock, bool to_write, uint64_t *holder)
{
	uint32_t word = PEEK(lock->__data.__readers);

	*holder = PEEK(lock->__data.__cur_writer);
	if (!(word & XR_RWLOCK_WRITE_LOCKED))
		return to_write && word >> RWLOCK_READER_SHIFT;
	return to_write || word & XR_RWLOCK_WRITE_PHASE ||
	       lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

static bool rwlock_will_wake(const pthread_rwlock_t *lock)
{
	uint32_t word = PEEK(lock->__data.__readers);

	if (!(word & XR_RWLOCK_WRITE_PHASE))
		return word & XR_RWLOCK_WRITE_LOCKED;
	return word >> RWLOCK_READER_SHIFT ||
	       PEEK(lock->__data.__writers_futex) & XR_RWLOCK_FUTEX_USED;
}

static bool is_futex_wait(const uintptr_t *arguments)
{
	int operation = (int)arguments[2] & FUTEX_CMD_MASK;

	return (long)arguments[0] == SYS_futex &&
	       (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
		operation == FUTEX_LOCK_PI);
}

/* Sets *second to the second argument of the record, if it has one. */
static bool is_recorded(enum xr_wait_type type, const uintptr_t *arguments, uint64_t *second)
{
	const void *object = (const void *)arguments[0];

	switch (type) {
	case XR_WAIT_SEMAPHORE: /* its value comes first */
		return PEEK(*(const uint32_t *)object) == 0;
	case XR_WAIT_FUTEX:
		return is_futex_wait(arguments);
	case XR_WAIT_MUTEX:
		return mutex_is_taken(object, second);
	case XR_WAIT_READ_LOCK:
	case XR_WAIT_WRITE_LOCK:
		return rwlock_is_taken(object, type == XR_WAIT_WRITE_LOCK, second);
	case XR_WAIT_CONDITION:
		*second = arguments[1];
		return true;
	case XR_WAIT_MUTEX_UNLOCK:
		return mutex_will_wake(object);
	case XR_WAIT_RWLOCK_UNLOCK:
		return rwlock_will_wake(object);
	case XR_WAIT_SIGNAL:
		return PEEK(((const pthread_cond_t *)object)->__data.__wrefs) >>
		       CONDITION_WAITER_SHIFT;
	default:
		return true;
	}
}

static bool is_wanted(uint32_t index)
{
	return xr_bit(xr_selection_copy.selection.waits.bits, index);
}

bool xr_on_wait(uint32_t index, const uintptr_t arguments[6], uintptr_t stack)
{
	enum xr_wait_type type = xr_wait_calls[index].type;
	struct xr_two_arguments payload = { .id = XR_FIRST_WAIT_ID + index };
	uint64_t second = 0;

	if (!is_wanted(index)) {
		if (xr_config.waits_redirected && !xr_waits_are_wanted()) {
			uint64_t mask = xr_sys_block_signals();

			xr_waits_follow_selection();
			xr_sys_restore_signals(mask);
		}
		return false;
	}
	if (!is_recorded(type, arguments, &second))
		return false;
	payload.second = second;
	if (xr_wait_is_for_lock(type) || xr_wait_is_release(type))
		xr_emit(xr_long_word(XR_LONG_ENTRY_ARG, sizeof(payload)), arguments[0], &payload,
			xr_sp(stack));
	else
		xr_emit(xr_fdr_word(payload.id, XR_FDR_ENTER), 0, NULL, xr_sp(stack));
	return true;
}

void xr_on_wait_return(uint32_t index, uintptr_t stack)
{
	if (is_wanted(index))
		xr_emit(xr_fdr_word(XR_FIRST_WAIT_ID + index, XR_FDR_EXIT), 0, NULL, xr_sp(stack));
}
