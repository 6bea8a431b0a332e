/* waits.h: the blocking library calls that the option waits=on records, such as poll() and
 * pthread_mutex_lock(). In a trace each is a function like any other. Its id is XR_FIRST_WAIT_ID
 * plus its index in xr_wait_calls, in every process and in every release. */
#ifndef XR_COMMON_WAITS_H
#define XR_COMMON_WAITS_H

#include <stdbool.h>
#include <stdint.h>

enum {
	XR_MAX_WAIT_CALLS = 256,
	XR_FIRST_WAIT_ID = (1 << 24) - XR_MAX_WAIT_CALLS, /* the ids of sleds end here */
};

enum xr_wait_type {
	XR_NOT_A_WAIT,

	/* Always recorded. */
	XR_WAIT_IO,
	XR_WAIT_POLL,
	XR_WAIT_SLEEP,
	XR_WAIT_JOIN, /* for threads or a process */
	XR_WAIT_LOOKUP,
	XR_WAIT_MEMORY,

	/* Recorded only if the call is about to block. */
	XR_WAIT_SEMAPHORE,
	XR_WAIT_FUTEX, /* through syscall() */

	/* These are recorded with two arguments, of which the first is the object's address. */
	XR_WAIT_MUTEX, /* if it is taken; the second is the holder's tid, or 0 if unknown */
	XR_WAIT_READ_LOCK,
	XR_WAIT_WRITE_LOCK,
	XR_WAIT_CONDITION, /* always; the second is the address of the mutex that it releases */

	/* These do not wait, but end a wait. They are recorded only if the object has waiters. */
	XR_WAIT_MUTEX_UNLOCK,
	XR_WAIT_RWLOCK_UNLOCK,
	XR_WAIT_SIGNAL,
};

struct xr_wait_call {
	const char *name;
	enum xr_wait_type type;
};

/* The rows after the last call are zeroes. */
extern const struct xr_wait_call xr_wait_calls[XR_MAX_WAIT_CALLS];

/* A set of calls, by index: see bitmap.h. */
struct xr_wait_set {
	uint8_t bits[XR_MAX_WAIT_CALLS / 8];
};

static inline bool xr_is_wait_id(uint32_t id)
{
	return id - XR_FIRST_WAIT_ID < XR_MAX_WAIT_CALLS;
}

static inline enum xr_wait_type xr_wait_type(uint32_t id)
{
	return xr_is_wait_id(id) ? xr_wait_calls[id - XR_FIRST_WAIT_ID].type : XR_NOT_A_WAIT;
}

/* Whether the call waits for a lock or a condition variable. */
static inline bool xr_wait_is_for_lock(enum xr_wait_type type)
{
	return type >= XR_WAIT_MUTEX && type <= XR_WAIT_CONDITION;
}

static inline bool xr_wait_is_release(enum xr_wait_type type)
{
	return type >= XR_WAIT_MUTEX_UNLOCK;
}

static inline bool xr_wait_set_is_empty(const struct xr_wait_set *set)
{
	uint8_t any = 0;

	for (unsigned i = 0; i < sizeof(set->bits); i++)
		any |= set->bits[i];
	return !any;
}

/* The set of all the calls. */
struct xr_wait_set xr_wait_set_all(void);

#endif
