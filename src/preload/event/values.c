/* The kernel reads the memory behind a pointer for us, and returns EFAULT for a wild one. Catching
 * the fault ourselves would be quicker, but the program can replace any signal handler. */
#include "preload/event/values.h"

#include "common/fdr.h"
#include "common/ticks.h"
#include "preload/event/emit.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/event/trampolines.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/uio.h>

enum {
	SMALLEST_PAGE_BYTES = 4096,
	WORD_BYTES = sizeof(uint64_t),
	MOST_WORDS = XR_MAX_FETCHES + 2, /* of a payload, without the bytes of its strings */
	/* To learn whether a string goes on, we read one byte more than we keep. */
	STRING_WORDS = XR_MAX_CALL_STRING_BYTES / WORD_BYTES + 1,
};

_Static_assert(XR_PLANS_MASK == XR_MAX_PLANS - 1 && XR_PLANS_STRIDE == XR_PLAN_SLOT_STRIDE, "");
_Static_assert(XR_PLAN_BYTES == sizeof(struct xr_plan) && XR_PLAN_IS_ACTIVE == XR_PLAN_ACTIVE, "");
_Static_assert(XR_PLAN_ARGUMENT_FETCHES == offsetof(struct xr_plan, head.argument_fetches), "");
_Static_assert(XR_PLAN_RESULT_FETCHES == offsetof(struct xr_plan, head.result_fetches), "");
_Static_assert(XR_PLAN_ID == offsetof(struct xr_plan, head.id), "");
_Static_assert(XR_PLAN_HASH == offsetof(struct xr_plan, head.hash), "");
_Static_assert(XR_PLAN_FETCHES == offsetof(struct xr_plan, fetches), "");
_Static_assert(XR_FETCH_BYTES == sizeof(struct xr_fetch) && XR_VALUES_KIND == XR_LONG_CALL_VALUES,
	       "");

const struct xr_plan *const xr_plans = xr_selection_copy.plans;

/* One run of a plan. */
struct fetcher {
	const struct xr_plan *plan;
	const uint64_t *registers;
	uint64_t stack;
	long tid; /* 0 until a pointer is followed, and negative if none may be */
};

static const struct xr_plan *find_plan(uint32_t id)
{
	for (uint32_t probe = 0; probe < XR_MAX_PLANS; probe++) {
		const struct xr_plan *plan = &xr_selection_copy.plans[xr_plan_slot(id, probe)];
		/* Acquire: the whole plan. Pairs with add() in patcher/plans.c. */
		uint8_t state = __atomic_load_n(&plan->head.state, __ATOMIC_ACQUIRE);

		if (state == XR_PLAN_EMPTY)
			break;
		if (state == XR_PLAN_ACTIVE && plan->head.id == id)
			return plan;
	}
	return NULL;
}

/* A program can install a filter at any time, so this asks the kernel again until it has one. */
static bool is_under_seccomp(void)
{
	static _Atomic bool found;

	/* Relaxed: it only saves a system call. */
	if (!atomic_load_explicit(&found, memory_order_relaxed) &&
	    xr_sys(prctl, PR_GET_SECCOMP) != 0)
		atomic_store_explicit(&found, true, memory_order_relaxed);
	return atomic_load_explicit(&found, memory_order_relaxed);
}

/* The pid would not do: a main thread that has exited has no memory. */
static long find_tid(enum xr_pointer_policy policy)
{
	/* Relaxed: only this thread's own fork changes it. */
	uint64_t process = atomic_load_explicit(&xr_process.first_generation, memory_order_relaxed);

	if (policy == XR_POINTERS_NEVER || (policy == XR_POINTERS_AUTO && is_under_seccomp()))
		return -1;
	return process && xr_thread.first_generation == process ? xr_thread.label.tid
								: xr_sys(gettid);
}

static enum xr_fetch_outcome read_memory(struct fetcher *fetcher, uint64_t address, void *bytes,
					 size_t size)
{
	const struct iovec local = { bytes, size }, remote = { (void *)address, size };

	if (address < SMALLEST_PAGE_BYTES)
		return XR_FETCH_FAULTED;
	if (!fetcher->tid)
		fetcher->tid = find_tid(fetcher->plan->head.pointer_policy);
	if (fetcher->tid < 0)
		return XR_FETCH_REFUSED;

	long done = xr_sys(process_vm_readv, fetcher->tid, &local, 1, &remote, 1, 0);

	if (done == (long)size)
		return XR_FETCHED;
	return done >= 0 || done == -EFAULT ? XR_FETCH_FAULTED : XR_FETCH_REFUSED;
}

static bool is_near_on_stack(const struct fetcher *fetcher, const struct xr_fetch *fetch,
			     uint64_t address, size_t size)
{
	return fetch->base == XR_BASE_STACK &&
	       address - fetcher->stack + size <= XR_DIRECT_STACK_BYTES;
}

static enum xr_fetch_outcome load(struct fetcher *fetcher, const struct xr_fetch *fetch,
				  uint64_t *number)
{
	*number = fetch->base == XR_BASE_STACK ? fetcher->stack : fetcher->registers[fetch->base];
	for (unsigned i = 0; i < fetch->loads; i++) {
		uint64_t address = *number + fetch->offsets[i];
		size_t size = i + 1 == fetch->loads ? fetch->size_bytes : WORD_BYTES;
		enum xr_fetch_outcome outcome = XR_FETCHED;

		if (*number == 0)
			return XR_FETCH_FAULTED;
		*number = 0;
		if (i == 0 && is_near_on_stack(fetcher, fetch, address, size))
			for (size_t at = 0; at < size; at++)
				*number |= (uint64_t)((const uint8_t *)address)[at] << 8 * at;
		else
			outcome = read_memory(fetcher, address, number, size);
		if (outcome != XR_FETCHED)
			return outcome;
	}
	return XR_FETCHED;
}

/* Reads a string of at most `full_bytes`, and keeps up to `room` of them. It reads one page at a
 * time, because the page after the string's end may not be mapped. */
static enum xr_fetch_outcome read_string(struct fetcher *fetcher, uint64_t address,
					 uint64_t full_bytes, bool ends_at_nul, size_t room,
					 uint64_t *item)
{
	uint8_t *text = (uint8_t *)(item + 1);
	size_t wanted = MIN(full_bytes, room + 1), length = 0;

	while (length < wanted) {
		size_t size = MIN(wanted - length,
				  SMALLEST_PAGE_BYTES - (address + length) % SMALLEST_PAGE_BYTES);
		enum xr_fetch_outcome outcome =
			read_memory(fetcher, address + length, text + length, size);

		if (outcome != XR_FETCHED)
			return length ? XR_FETCHED_START : outcome;
		for (; size && (text[length] || !ends_at_nul); size--)
			length++;
		*item = MIN(length, room);
		if (size)
			break;
	}
	return length > room ? XR_FETCHED_START : XR_FETCHED;
}

/* Replaces the address in *item with the string's length and bytes. */
static enum xr_fetch_outcome fetch_string(struct fetcher *fetcher, const struct xr_fetch *fetch,
					  uint64_t previous, size_t room, uint64_t *item)
{
	uint64_t pointer = *item;
	uint64_t full_bytes = fetch->action == XR_FETCH_C_STRING     ? UINT64_MAX
			      : fetch->action == XR_FETCH_CHAR_ARRAY ? fetch->array_bytes
								     : previous;

	*item = 0;
	if (!pointer && full_bytes)
		return XR_FETCH_FAULTED;
	return read_string(fetcher, pointer + fetch->offsets[fetch->loads], full_bytes,
			   fetch->action != XR_FETCH_SIZED_STRING, room, item);
}

/* Writes the fetches' words at `item`, and returns the address after them. */
static uint64_t *run(struct fetcher *fetcher, const struct xr_fetch *fetches, unsigned count,
		     uint64_t *item)
{
	size_t room = XR_MAX_CALL_STRING_BYTES;
	uint64_t outcomes = 0, previous = 0;

	for (unsigned i = 0; i < count; i++) {
		const struct xr_fetch *fetch = &fetches[i];
		enum xr_fetch_outcome outcome = load(fetcher, fetch, item);
		uint64_t number = *item;
		size_t words = 0;

		if (outcome != XR_FETCHED) {
			*item = number = 0;
		} else if (fetch->action != XR_FETCH_NUMBER) {
			outcome = fetch_string(fetcher, fetch, previous,
					       MIN(room, XR_MAX_STRING_BYTES), item);
			words = howmany(*item, WORD_BYTES);
			room -= words * WORD_BYTES;
			/* The bytes after the string's end were not asked for. */
			if (*item % WORD_BYTES)
				item[words] &= (UINT64_C(1) << *item % WORD_BYTES * 8) - 1;
		}
		outcomes |= (uint64_t)outcome << i * XR_OUTCOME_BITS;
		previous = number;
		item += 1 + words;
	}
	*item = outcomes;
	return item + (outcomes != 0);
}

/* Returns how many fetches the event has. */
static unsigned fetches_for(const struct xr_plan *plan, uint32_t word,
			    const struct xr_fetch **fetches)
{
	enum xr_fdr_function_kind kind = xr_fdr_word_kind(word);

	*fetches = plan->fetches + (kind == XR_FDR_EXIT ? plan->head.argument_fetches : 0);
	return kind == XR_FDR_TAIL_EXIT ? 0
	       : kind == XR_FDR_EXIT	? plan->head.result_fetches
					: plan->head.argument_fetches;
}

static uint64_t head_of(const struct xr_plan *plan, uint32_t word)
{
	return word | (uint64_t)plan->head.hash << 32;
}

static void emit(struct fetcher *fetcher, uint32_t word, uint32_t sp, uint64_t *payload)
{
	const struct xr_fetch *fetches;
	unsigned count = fetches_for(fetcher->plan, word, &fetches);

	payload[0] = fetcher->registers[0];

	const uint64_t *end = run(fetcher, fetches, count,
				  payload + (xr_fdr_word_kind(word) == XR_FDR_ENTER_ARG));

	xr_emit(xr_long_word(XR_LONG_CALL_VALUES, (uint32_t)(end - payload) * WORD_BYTES),
		head_of(fetcher->plan, word), payload, sp);
}

/* Only an event with strings takes this much of the program's stack. */
static __attribute__((noinline)) void emit_with_strings(struct fetcher *fetcher, uint32_t word,
							uint32_t sp)
{
	uint64_t payload[MOST_WORDS + STRING_WORDS];

	emit(fetcher, word, sp, payload);
}

/* Not if the program has a handler of its own for the event, through LLVM's interface. */
static bool goes_to_ring(enum xr_fdr_function_kind kind)
{
	return xr_goes_to_ring(XR_HANDLE_CALL) &&
	       (kind != XR_FDR_ENTER_ARG || xr_goes_to_ring(XR_HANDLE_ARGUMENT) ||
		atomic_load(&xr_handlers[XR_HANDLE_ARGUMENT]) == xr_handler_like_calls);
}

/* `payload` has room for MOST_WORDS. */
static __attribute__((noinline)) void record_slowly(struct fetcher *fetcher, uint32_t word,
						    uint32_t sp, uint64_t *payload)
{
	const struct xr_fetch *fetches;
	bool has_strings = false;

	if (!fetcher->plan || xr_thread.paused || !goes_to_ring(xr_fdr_word_kind(word))) {
		xr_on_call(word, fetcher->registers[0], sp);
		return;
	}
	for (unsigned i = fetches_for(fetcher->plan, word, &fetches); i-- > 0;)
		has_strings |= fetches[i].action != XR_FETCH_NUMBER;
	if (has_strings)
		emit_with_strings(fetcher, word, sp);
	else
		emit(fetcher, word, sp, payload);
}

/* The usual case: every value is a number in a register, and the thread is on its fast path, which
 * xr_append() checks again. Returns false, with nothing written, in any other. */
static bool record_registers(const struct xr_plan *plan, const uint64_t *registers, uint32_t word,
			     uint32_t sp, uint64_t *payload)
{
	const struct xr_fetch *fetches;
	unsigned count = fetches_for(plan, word, &fetches);
	uint64_t now = xr_tsc();

	/* After reading the counter: a signal handler that runs the slow path from here on leaves a
	 * record with a later time, after which xr_append() refuses ours. */
	atomic_signal_fence(memory_order_seq_cst);
	if (xr_thread.fast_generation == XR_NO_GENERATION ||
	    xr_fdr_word_kind(word) == XR_FDR_ENTER_ARG)
		return false;
	for (unsigned i = 0; i < count; i++) {
		if (fetches[i].loads | fetches[i].action || fetches[i].base == XR_BASE_STACK)
			return false;
		payload[i] = registers[fetches[i].base];
	}
	return xr_append(now, xr_long_word(XR_LONG_CALL_VALUES, count * WORD_BYTES),
			 head_of(plan, word), payload, sp);
}

void xr_on_values(uint32_t word, const uint64_t *registers, uint32_t sp, uint64_t stack)
{
	const struct xr_plan *plan = find_plan(xr_fdr_word_id(word));
	uint64_t payload[MOST_WORDS];

	if (!plan || !record_registers(plan, registers, word, sp, payload))
		record_slowly(&(struct fetcher){ plan, registers, stack, 0 }, word, sp, payload);
}
