#include "preload/event/emit.h"

#include "common/ticks.h"
#include "preload/event/pool.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/event/thread_stack.h"
#include "preload/event/trampolines.h"
#include "preload/event/wait_switch.h"

#include <linux/rseq.h>
#include <pthread.h>
#include <sys/prctl.h>

enum {
	RSEQ_BYTES = 32, /* the size of struct rseq that every kernel accepts */
	SLOW_PATH_STACK_BYTES = 768,
	DROPS_BETWEEN_TRIES = 64,
	/* Threads name themselves soon after they start. So at these two offsets in its first
	 * block, a thread takes the slow path, which reads its name again. */
	FIRST_LIMIT = XR_RECORD_BYTES,
	SECOND_LIMIT = 32 * XR_RECORD_BYTES,
	NAMED_BLOCKS = 8, /* after this many blocks, the name is read once in this many */
};

typedef uint64_t unaligned_time __attribute__((aligned(4)));

static struct rseq *rseq_area(void)
{
	return (struct rseq *)((char *)__builtin_thread_pointer() + xr_config.rseq_offset);
}

/* Negative unless the thread's area is registered. */
static int32_t rseq_cpu(void)
{
	return *(volatile int32_t *)&rseq_area()->cpu_id;
}

static uint32_t current_cpu(const struct xr_thread_state *thread)
{
	unsigned cpu = 0;

	if (thread->has_rseq)
		return (uint32_t)rseq_cpu();
	xr_sys(getcpu, &cpu);
	return cpu;
}

/* The tid of the thread that owns these thread-local variables, as glibc has noted it. */
static uint32_t glibc_tid(void)
{
	/* This only reads the thread's descriptor. The kernel's CPU clock ids are ~tid << 3. */
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return (uint32_t) ~(clock >> 3);
}

/* A vfork child uses its parent thread's variables. If it labelled the block with its own tid, the
 * block would later be closed as a dead thread's. So it takes the parent's tid. */
static uint32_t own_tid(void)
{
	return (uint32_t)xr_sys(getpid) == xr_process.pid ? (uint32_t)xr_sys(gettid) : glibc_tid();
}

/* Registers our area for rseq=own. It stays registered until the thread ends or executes another
 * program, as glibc's would. A vfork child must not do this: the kernel would mark the area as
 * registered, and the parent thread would believe it. */
static void register_rseq(struct xr_thread_state *thread)
{
	if ((uint32_t)xr_sys(gettid) != glibc_tid())
		return;
	thread->has_rseq = xr_sys(rseq, rseq_area(), RSEQ_BYTES, 0, xr_rseq_signature) == 0;
	thread->rseq_refused = !thread->has_rseq;
}

/* For a thread's first event in this process: it is new, or the process was forked. */
static void init_thread(struct xr_thread_state *thread, uint64_t first_generation)
{
	thread->first_generation = first_generation;
	thread->block = NULL;
	thread->index = XR_NO_BLOCK;
	thread->last_tsc = 0;
	thread->own_reuses = 0;
	thread->has_rseq = rseq_cpu() >= 0;
	thread->label.number = 0;
	thread->label.tid = own_tid();
	thread->label.own_stack = xr_thread_stack();
	if (xr_config.exit_key)
		pthread_setspecific(xr_config.exit_key - 1, thread);
	/* Relaxed, here and for the thread's other atomics: they count, and order nothing. */
	thread->label.thread =
		atomic_fetch_add_explicit(&xr_process.threads, 1, memory_order_relaxed) + 1;
	atomic_store_explicit(&thread->events, 0, memory_order_relaxed);
	atomic_store_explicit(&thread->drops_left, 0, memory_order_relaxed);
}

static uint32_t used_bytes(const struct xr_thread_state *thread)
{
	uint32_t used =
		xr_cursor_bytes(atomic_load_explicit(&thread->block->cursor, memory_order_relaxed));

	return used < XR_BLOCK_ROOM ? used & ~3U : XR_BLOCK_ROOM;
}

/* Points to the time of the thread's last record, which is kept past the cursor. */
static unaligned_time *last_time(const struct xr_thread_state *thread)
{
	return (unaligned_time *)(thread->data + used_bytes(thread) + XR_LAST_TIME);
}

static void drop(struct xr_thread_state *thread)
{
	struct xr_header *header = xr_header();

	atomic_fetch_add_explicit(&thread->events, 1, memory_order_relaxed);
	if (header)
		atomic_fetch_add_explicit(&header->dropped, 1, memory_order_relaxed);
	else
		xr_session_count_loss();
}

/* Where a record of this size can end. A time record and a CPU record may have to go first. */
static uint32_t end_of_record(const struct xr_thread_state *thread, uint32_t size)
{
	return used_bytes(thread) + 2 * XR_LONG_HEAD_BYTES + size;
}

static uint32_t block_room(const struct xr_thread_state *thread, uint32_t size)
{
	return xr_pool_room(thread, end_of_record(thread, size));
}

static bool make_room(struct xr_thread_state *thread, uint32_t size)
{
	if (thread->block && end_of_record(thread, size) > block_room(thread, size)) {
		thread->last_tsc = *last_time(thread);
		xr_pool_close(thread);
	}
	if (thread->block) {
		if (used_bytes(thread) + xr_record_bytes(0) > thread->limit)
			xr_sys(prctl, PR_GET_NAME, thread->block->label.name);
		return true;
	}
	if (!xr_session_attach() || !xr_pool_take(thread))
		return false;

	uint64_t now = xr_now();

	/* Relaxed: the worker reads only this flag, for a warning. */
	if (!thread->has_rseq && (!xr_config.owns_rseq || thread->rseq_refused))
		atomic_store_explicit(&xr_header()->lacks_rseq, true, memory_order_relaxed);
	if (thread->label.number < NAMED_BLOCKS || thread->label.number % NAMED_BLOCKS == 0)
		xr_sys(prctl, PR_GET_NAME, thread->label.name);
	thread->label.cpu = current_cpu(thread);
	thread->label.start_tsc = now > thread->last_tsc ? now : thread->last_tsc;
	*(unaligned_time *)(thread->data + XR_LAST_TIME) = thread->label.start_tsc;
	xr_pool_open(thread);
	return true;
}

static bool append_in_order(struct xr_thread_state *thread, uint32_t word, uint64_t value,
			    const void *payload, uint32_t sp)
{
	unaligned_time *last = last_time(thread);
	uint64_t now = xr_now();
	uint32_t cpu = xr_config.exact_cpu ? current_cpu(thread) : thread->label.cpu;

	/* The clocks of two CPUs can differ a little, but a thread's time runs backwards only if
	 * the counter has jumped. The readers correct that. */
	if (*last - now <= XR_TSC_SKEW_TICKS)
		now = *last;
	if (now - *last > INT32_MAX) {
		*last = now;
		xr_append_masked(now, xr_long_word(XR_LONG_TIME, 0), now, NULL, 0);
	}
	if (cpu != thread->label.cpu) {
		thread->label.cpu = cpu;
		xr_append_masked(now, xr_long_word(XR_LONG_CPU, 0), cpu, NULL, 0);
	}
	return xr_append_masked(now, word, value, payload, sp);
}

static void enable_fast_path(struct xr_thread_state *thread, uint64_t generation)
{
	uint32_t used = used_bytes(thread);
	bool is_plain = !xr_config.clock_gettime && !xr_config.exact_cpu;

	if (thread->label.number == 1 && used < SECOND_LIMIT)
		thread->limit = used <= FIRST_LIMIT ? FIRST_LIMIT : SECOND_LIMIT;
	if (!thread->has_rseq || !atomic_load(&xr_config.records))
		return;
	thread->generation = generation;
	if (is_plain && xr_goes_to_ring(XR_HANDLE_CALL))
		thread->fast_generation = generation;
	thread->fast_events = is_plain && xr_goes_to_ring(XR_HANDLE_CUSTOM_EVENT) &&
			      xr_goes_to_ring(XR_HANDLE_TYPED_EVENT);
}

/* Writes an event that the restartable sequences could not, with signals blocked. */
static __attribute__((noinline)) void emit_slow_path(uint32_t word, uint64_t value,
						     const void *payload, uint32_t sp)
{
	struct xr_thread_state *thread = &xr_thread;

	/* If the stack is to overflow, let it do so while the program can handle that. */
	xr_probe_stack(SLOW_PATH_STACK_BYTES);

	uint64_t mask = xr_sys_block_signals();
	uint64_t first_generation = xr_session_init_process();
	/* Load it before the handlers, so that a later change of handler invalidates it. Pairs with
	 * xr_session_next_generation(). */
	uint64_t generation = atomic_load(&xr_process.generation);
	bool written = false;

	thread->fast_generation = thread->generation = XR_NO_GENERATION;
	xr_waits_follow_selection();
	if (thread->first_generation != first_generation)
		init_thread(thread, first_generation);
	if (xr_config.owns_rseq && !thread->has_rseq && !thread->rseq_refused)
		register_rseq(thread);
	if (make_room(thread, xr_record_bytes(word))) {
		thread->limit = block_room(thread, xr_record_bytes(word)) - XR_RECORD_BYTES + 1;
		written = append_in_order(thread, word, value, payload, sp);
	}
	if (written) {
		enable_fast_path(thread, generation);
	} else {
		drop(thread);
		if (!thread->block)
			atomic_store_explicit(&thread->drops_left, DROPS_BETWEEN_TRIES,
					      memory_order_relaxed);
	}
	xr_sys_restore_signals(mask);
}

/* Looking for a block costs system calls, so a thread that found none does not look every time. */
static bool skips_search(struct xr_thread_state *thread)
{
	return atomic_load_explicit(&thread->drops_left, memory_order_relaxed) > 0 &&
	       thread->first_generation ==
		       atomic_load_explicit(&xr_process.first_generation, memory_order_relaxed) &&
	       atomic_fetch_sub_explicit(&thread->drops_left, 1, memory_order_relaxed) > 0;
}

void xr_emit(uint32_t word, uint64_t value, const void *payload, uint32_t sp)
{
	struct xr_thread_state *thread = &xr_thread;

	if (thread->generation != XR_NO_GENERATION) {
		bool moved = xr_config.exact_cpu && (uint32_t)rseq_cpu() != thread->label.cpu;

		if (!moved && xr_append(xr_now(), word, value, payload, sp))
			return;
	}
	if (thread->paused || !atomic_load(&xr_config.records))
		return;
	if (skips_search(thread))
		drop(thread);
	else
		emit_slow_path(word, value, payload, sp);
}

void xr_emit_bytes(enum xr_long_kind kind, uint16_t type, const void *bytes, size_t size)
{
	const uint64_t most = (UINT64_C(1) << XR_TYPE_SHIFT) - 1;
	uint32_t kept = size < XR_MAX_PAYLOAD_BYTES ? (uint32_t)size : XR_MAX_PAYLOAD_BYTES;

	xr_emit(xr_long_word(kind, bytes ? kept : 0),
		(uint64_t)type << XR_TYPE_SHIFT | (size < most ? size : most), bytes, 0);
}

void xr_emit_pause(bool pauses)
{
	struct xr_thread_state *thread = &xr_thread;
	uint64_t mask = xr_sys_block_signals();

	if (thread->paused != pauses) {
		thread->paused = false;
		xr_emit(xr_long_word(pauses ? XR_LONG_PAUSE : XR_LONG_RESUME, 0), 0, NULL, 0);
		thread->paused = pauses;
		thread->fast_generation = thread->generation = XR_NO_GENERATION;
	}
	xr_sys_restore_signals(mask);
}
