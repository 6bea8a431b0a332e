/* call_stacks.h: follows the open calls of a live process's threads, also where calls do not
 * return: through exceptions, longjmp and switches between the stacks of fibers.
 *
 * Nearly every event fits the innermost open call: an entry's stack pointer is a little below that
 * call's, and an exit's equals it. Any other shows either that the calls below it have ended, or
 * that the thread is on another stack. In that case the open calls are suspended, until an event
 * of any thread matches them again.
 *
 * The moment is known if the program recorded a jump (common/ring.h). Otherwise it is taken to be
 * that of the event, and the time since the thread's previous record is uncertain. */
#ifndef XR_TRACEE_CALL_STACKS_H
#define XR_TRACEE_CALL_STACKS_H

#include "common/fdr.h"
#include "tracee/blocks.h"

/* Frames that are at most this far apart are on one stack. It allows for a PATH_MAX buffer or a
 * signal frame, and still tells stacks of 8K apart. */
enum {
	XR_NEAR_SP = (6 << 10) >> XR_SP_SHIFT
};

struct xr_open_call {
	uint32_t id;
	uint32_t sp; /* 0 if unknown: such a call ends only with its own exit or an outer call's */
};

struct xr_call_event {
	uint32_t word;
	uint32_t cpu;
	uint64_t tsc;
	uint64_t argument;
	uint64_t second_argument;
	const uint8_t *values; /* as in struct xr_record; valid only if values_bytes is not 0 */
	uint32_t values_bytes;
};

/* The open calls of a stack that no thread is running on. */
struct xr_suspension {
	uint64_t number; /* as in XR_NOTE_SWITCH; 0 if there are no calls */
	uint32_t depth;
	struct xr_open_call *calls; /* outermost first, from 0 */
	struct xr_call_event *entries;

	/* For the visitor's own use. */
	uint32_t written;
	uint32_t part;
	uint32_t thread;

	/* Private. */
	uint32_t low_sp;
	bool was_recorded; /* the switch was, and low_sp is where it happened */
	GList age;
};

/* One thread. Its user pushes and pops the calls that enter and exit. */
struct xr_call_stack {
	struct xr_open_call *calls;    /* [1] to [depth] are open, and [0] has no id */
	struct xr_call_event *entries; /* their entry events, if the user has asked for room */
	uint32_t depth;
	uint64_t last_tsc;	      /* of the thread's last record */
	struct xr_sp_range own_range; /* these two come from its blocks' labels */
	struct xr_sp_range signal_range;

	/* Private. */
	uint32_t room;
	struct xr_suspension *own; /* the stack that it started on, while it is on another */
	bool was_recorded;	   /* the switch to the present stack was */
};

struct xr_stack_change {
	uint64_t tsc;
	uint64_t uncertain_ticks; /* 0 if the moment is known */
	bool ends_thread;	  /* it was cancelled, or called pthread_exit() */
	bool is_guess;		  /* the new stack might be the old one, past a large frame */
};

/* Both are called before the stack is changed. */
struct xr_call_stack_visitor {
	/* The calls above `depth` have ended. */
	void (*unwind)(void *user, struct xr_call_stack *stack, uint32_t depth,
		       const struct xr_stack_change *change);

	/* Optional. The open calls become `from`, and those of `to` go on. `stack` can be another
	 * thread's than the record's: one that is only now seen to have left its fiber. */
	void (*switch_stack)(void *user, struct xr_call_stack *stack, struct xr_suspension *from,
			     const struct xr_suspension *to, const struct xr_stack_change *change);
};

/* One process. */
struct xr_call_stacks {
	const struct xr_call_stack_visitor *visitor;
	void *user;

	/* Private. */
	GTree *suspended; /* the fibers' struct xr_suspension, by their outermost stack pointer */
	GQueue by_age;
	uint64_t suspended_calls;
	GHashTable *on_fibers; /* the struct xr_call_stack of threads that are not on their own */
	GArray *free_slots;
	uint32_t slots;
	uint64_t suspensions;
};

void xr_call_stacks_init(struct xr_call_stacks *stacks, const struct xr_call_stack_visitor *visitor,
			 void *user);
/* Every thread's stack must have been cleared. */
void xr_call_stacks_fini(struct xr_call_stacks *stacks);

/* Forgets the suspended fibers, after lost events that may have resumed them. */
void xr_call_stacks_forget_fibers(struct xr_call_stacks *stacks);

/* Frees what the thread's stack holds, and leaves it all zeroes, as it starts. */
void xr_call_stack_clear(struct xr_call_stacks *stacks, struct xr_call_stack *stack);

/* Makes room for that many more calls. Call it for each copy, before its records. */
void xr_call_stack_prepare(struct xr_call_stack *stack, const struct xr_block_label *label,
			   uint32_t calls, bool with_entries);

/* Whether the user may skip xr_call_stacks_follow() for events that fit, and only set last_tsc. Not
 * on a fiber that can be left with no record. */
static inline bool xr_call_stack_is_plain(const struct xr_call_stack *stack)
{
	return !stack->own || stack->was_recorded;
}

/* Whether a call's event fits the innermost open call. It has no branch, since entries and exits
 * are unpredictable. `exits` is all ones or 0. A hook's stack pointer is inexact (common/ring.h),
 * so it counts only when no call is open. */
static inline bool xr_open_call_fits(const struct xr_open_call *top, uint32_t id, uint32_t sp,
				     uint32_t exits)
{
	uint32_t is_exact = -(uint32_t)(id < XR_FIRST_HOOKED_ID);
	uint32_t is_far = (uint32_t)(top->sp - sp - 1 >= XR_NEAR_SP) & (is_exact | (top->id == 0));

	return !((((top->id ^ id) | ((top->sp ^ sp) & is_exact)) & exits) | (is_far & ~exits));
}

/* The slow path of xr_call_stacks_follow(). */
bool xr_call_stacks_realign(struct xr_call_stacks *stacks, struct xr_call_stack *stack,
			    struct xr_block_copy *copy, const struct xr_record *record);

/* Brings the stack into line with the record that was just read from the copy. An entry then
 * belongs on top. Returns false if it has instead paused the copy, as block_order.h explains. */
static inline bool xr_call_stacks_follow(struct xr_call_stacks *stacks, struct xr_call_stack *stack,
					 struct xr_block_copy *copy, const struct xr_record *record)
{
	enum xr_fdr_function_kind kind = xr_fdr_word_kind(record->word);
	uint32_t exits = -(uint32_t)(kind == XR_FDR_EXIT || kind == XR_FDR_TAIL_EXIT);

	if (xr_word_is_long(record->word) || !xr_call_stack_is_plain(stack) ||
	    !xr_open_call_fits(stack->calls + stack->depth, xr_fdr_word_id(record->word),
			       record->sp, exits))
		return xr_call_stacks_realign(stacks, stack, copy, record);
	stack->last_tsc = copy->tsc;
	return true;
}

#endif
