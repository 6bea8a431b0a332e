/* summarizer.c: each thread's entries are held back on a stack, and dropped when their exits come.
 * Any other record is kept, after the entries that are held and skips for what was dropped. */
#include "format/summarizer.h"

#include "common/note.h"
#include "format/id_list.h"

enum {
	SLICE_RECORDS = 256, /* a thread's stack has room for this many more entries */
	MOST_HELD_ENTRIES = XR_MAX_STACK_DEPTH / 16,
	SKIP_BYTES = sizeof(struct xr_summary_record) + sizeof(uint64_t),
};

struct held_entry {
	/* The word of its record. If the call has attached records, the high half is their offset
	 * plus 1. */
	uint64_t key;
	uint64_t tsc;
};

enum {
	KINDS = 16, /* the values of the low four bits of a record's word */
};

/* By those bits: half of the bytes by which a plain entry or exit moves the top of the held
 * entries, and 0 for any other record. It is also a mask of bits in which the word must equal the
 * top entry's key: for an entry a bit that neither has, and for an exit the id and the high half.
 */
static const int8_t half_steps[KINDS] = { [XR_FDR_ENTER << 1] = 8,
					  [XR_FDR_EXIT << 1] = -8,
					  [XR_FDR_TAIL_EXIT << 1] = -8 };

_Static_assert(sizeof(struct held_entry) == 16, "twice a half step");

struct xr_seen_ids {
	GArray *slots; /* uint32_t */

	/* By slot, a copy of the table above, or zeroes until the slot is seen. So hold_calls()
	 * finds a new function with the load that it needs anyway. */
	int8_t half_steps[XR_ID_SLOTS * KINDS];
};

struct summarized_thread {
	uint32_t tid;
	uint32_t depth;
	uint32_t room;
	struct held_entry *held; /* [0] matches no exit */
	GByteArray *attached;	 /* arguments and values; in place of a tid each has its depth */
	uint64_t reopening;	 /* how many entries of an XR_NOTE_REOPEN are still to come */
	uint64_t tsc;

	/* Since the last record that was kept. */
	uint64_t events;
	uint64_t unwound_calls;
	uint64_t event_tsc;
	uint32_t tail_id;     /* if the last record was a tail exit */
	GHashTable *silences; /* the ticks of the long ones, by tail_id; may be NULL */
};

struct xr_summarizer {
	const struct xr_summary_filter *filter;
	size_t limit_bytes;
	bool gave_up;
	struct xr_summary_head head;
	uint64_t short_ticks;	  /* a silence below this is not long at any reader's rate */
	uint64_t summed_ticks;	  /* from this on, a skip adds it up */
	struct xr_seen_ids *seen; /* NULL with a filter */
	GByteArray *out;
	GByteArray *totals; /* the last totals note, which is the only one that counts */
	size_t process_bytes;
	GHashTable *threads;		  /* struct summarized_thread, by tid */
	struct summarized_thread *thread; /* of the last event */
};

struct xr_seen_ids *xr_seen_ids_new(void)
{
	struct xr_seen_ids *seen = g_new0(struct xr_seen_ids, 1);

	seen->slots = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	return seen;
}

void xr_seen_ids_free(struct xr_seen_ids *seen)
{
	if (!seen)
		return;
	g_array_unref(seen->slots);
	g_free(seen);
}

static void see_id(struct xr_seen_ids *seen, uint32_t id)
{
	const uint32_t slot = xr_id_slot(id);
	int8_t *steps = &seen->half_steps[(size_t)slot * KINDS];

	if (*steps)
		return;
	memcpy(steps, half_steps, KINDS);
	g_array_append_val(seen->slots, slot);
}

GBytes *xr_seen_ids_take(struct xr_seen_ids *seen)
{
	GBytes *list = xr_id_list_encode(seen->slots);

	for (unsigned i = 0; i < seen->slots->len; i++)
		memset(&seen->half_steps[(size_t)g_array_index(seen->slots, uint32_t, i) * KINDS],
		       0, KINDS);
	g_array_set_size(seen->slots, 0);
	return list;
}

static uint32_t id_of(const struct held_entry *entry)
{
	return xr_fdr_word_id((uint32_t)entry->key);
}

static void free_thread(void *pointer)
{
	struct summarized_thread *thread = pointer;

	g_byte_array_unref(thread->attached);
	g_clear_pointer(&thread->silences, g_hash_table_unref);
	g_free(thread->held);
	g_free(thread);
}

struct xr_summarizer *xr_summarizer_new(const struct xr_summary_filter *filter,
					struct xr_seen_ids *seen, uint64_t silence_ticks,
					size_t limit_bytes)
{
	struct xr_summarizer *self = g_new(struct xr_summarizer, 1);

	*self = (struct xr_summarizer){
		filter,
		limit_bytes,
		.head = { .first_tsc = UINT64_MAX, .silence_ticks = silence_ticks },
		.seen = seen,
		.out = g_byte_array_set_size(g_byte_array_new(), sizeof(self->head)),
		.totals = g_byte_array_new(),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
	};

	const uint64_t margin = xr_summary_silence_margin(&self->head);

	self->short_ticks = silence_ticks - MIN(margin, silence_ticks);
	self->summed_ticks = filter ? UINT64_MAX : silence_ticks + margin;
	return self;
}

void xr_summarizer_free(struct xr_summarizer *self)
{
	if (!self)
		return;
	g_byte_array_unref(self->out);
	g_byte_array_unref(self->totals);
	g_hash_table_unref(self->threads);
	g_free(self);
}

static void put_record(GByteArray *out, uint32_t tid, uint32_t word, uint64_t tsc,
		       const void *payload, size_t size_bytes)
{
	const struct xr_summary_record record = { tid, word, tsc, (uint32_t)size_bytes };

	g_byte_array_append(out, (const uint8_t *)&record, sizeof(record));
	if (size_bytes)
		g_byte_array_append(out, payload, (guint)size_bytes);
}

static void put_event(GByteArray *out, uint32_t tid, const struct xr_event *event, uint64_t tsc)
{
	uint32_t id = event->kind == XR_EV_TYPED ? event->type : event->id;

	put_record(out, tid, id * 16 + event->kind, tsc, event->data, event->size_bytes);
}

static void put_held_entries(GByteArray *out, const struct summarized_thread *thread)
{
	const uint8_t *at = thread->attached->data;
	struct xr_summary_record record;
	size_t done_bytes = 0;

	for (uint32_t depth = 1; depth <= thread->depth; depth++) {
		const struct held_entry *entry = &thread->held[depth];

		if (entry->key >> 32)
			memcpy(&record, at + done_bytes, sizeof(record));
		/* An entry with arguments is among the attached records. */
		if (!(entry->key >> 32) || record.word % 16 != XR_EV_ENTER_ARG)
			put_record(out, thread->tid, id_of(entry) * 16, entry->tsc, NULL, 0);
		for (; done_bytes < thread->attached->len;
		     done_bytes += sizeof(record) + record.payload_bytes) {
			memcpy(&record, at + done_bytes, sizeof(record));
			if (record.tid != depth)
				break;
			put_record(out, thread->tid, record.word, record.tsc,
				   at + done_bytes + sizeof(record), record.payload_bytes);
		}
	}
}

static size_t silence_bytes(const struct summarized_thread *thread)
{
	return thread->silences
		       ? g_hash_table_size(thread->silences) * sizeof(struct xr_summary_silence)
		       : 0;
}

static void put_silence(void *id, void *ticks, void *out)
{
	const struct xr_summary_silence silence = { GPOINTER_TO_SIZE(id), GPOINTER_TO_SIZE(ticks) };

	g_byte_array_append(out, (const uint8_t *)&silence, sizeof(silence));
}

static void put_skip(GByteArray *out, const struct summarized_thread *thread)
{
	const uint64_t numbers[XR_SKIP_NUMBERS] = {
		[XR_SKIP_EVENTS] = thread->events - thread->depth,
		[XR_SKIP_TICKS_SINCE_EVENT] = thread->tsc - thread->event_tsc,
		[XR_SKIP_UNWOUND_CALLS] = thread->unwound_calls,
	};
	size_t number_bytes = sizeof(numbers);

	while (!thread->silences && !numbers[number_bytes / sizeof(*numbers) - 1])
		number_bytes -= sizeof(*numbers);

	const struct xr_summary_record record = {
		thread->tid, thread->tail_id * 16 + XR_SUMMARY_SKIP, thread->tsc,
		(uint32_t)(number_bytes + silence_bytes(thread))
	};

	g_byte_array_append(out, (const uint8_t *)&record, sizeof(record));
	g_byte_array_append(out, (const uint8_t *)numbers, (guint)number_bytes);
	if (thread->silences)
		g_hash_table_foreach(thread->silences, put_silence, out);
}

/* Writes the held entries, and a skip at the time of the last record. */
static void flush(struct xr_summarizer *self, struct summarized_thread *thread)
{
	put_held_entries(self->out, thread);
	if (thread->events != thread->depth)
		put_skip(self->out, thread);
	g_clear_pointer(&thread->silences, g_hash_table_unref);
	thread->events = thread->unwound_calls = thread->depth = thread->tail_id = 0;
	if (thread->attached->len)
		g_byte_array_set_size(thread->attached, 0);
}

static void keep(struct xr_summarizer *self, struct summarized_thread *thread,
		 const struct xr_event *event, uint64_t tsc)
{
	flush(self, thread);
	put_event(self->out, thread->tid, event, tsc);
	thread->tsc = MAX(thread->tsc, tsc);
}

static void make_room(struct xr_summarizer *self, struct summarized_thread *thread)
{
	if (thread->depth + SLICE_RECORDS < thread->room)
		return;
	self->gave_up |= thread->depth > MOST_HELD_ENTRIES;
	thread->room = 2 * thread->depth + SLICE_RECORDS + 32;
	thread->held = g_renew(struct held_entry, thread->held, thread->room);
	thread->held->key = UINT64_C(1) << 63;
}

static struct summarized_thread *thread_of(struct xr_summarizer *self, uint32_t tid)
{
	if (self->thread && self->thread->tid == tid)
		return self->thread;
	self->thread = g_hash_table_lookup(self->threads, GUINT_TO_POINTER(tid));
	if (!self->thread) {
		self->thread = g_new0(struct summarized_thread, 1);
		self->thread->tid = tid;
		self->thread->attached = g_byte_array_new();
		g_hash_table_insert(self->threads, GUINT_TO_POINTER(tid), self->thread);
	}
	return self->thread;
}

/* The first moment from `tsc` on that is in one of the filter's ranges. */
static uint64_t next_kept_tsc(const struct xr_summary_filter *filter, uint64_t tsc)
{
	size_t low = 0, high = filter->range_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (filter->ranges[middle].last_tsc < tsc)
			low = middle + 1;
		else
			high = middle;
	}
	return low < filter->range_count ? MAX(filter->ranges[low].first_tsc, tsc) : UINT64_MAX;
}

static bool is_unwanted(const struct xr_summary_filter *filter, uint32_t id)
{
	return id < filter->ids && filter->is_unwanted[id];
}

static void attach(struct xr_summarizer *self, struct summarized_thread *thread,
		   const struct xr_event *event)
{
	struct held_entry *top = &thread->held[thread->depth];

	if (!(top->key >> 32))
		top->key |= (uint64_t)(thread->attached->len + 1) << 32;
	put_event(thread->attached, thread->depth, event, event->tsc);
	self->gave_up |= thread->attached->len > self->limit_bytes;
}

static void drop_entry(struct summarized_thread *thread)
{
	uint32_t attached_at = (uint32_t)(thread->held[thread->depth--].key >> 32);

	if (attached_at)
		g_byte_array_set_size(thread->attached, attached_at - 1);
}

/* Call it before leaving out a record. The reader counts a silence that ends at a kept one. */
static void sum_silence(const struct xr_summarizer *self, struct summarized_thread *thread,
			uint64_t tsc)
{
	void *id = GUINT_TO_POINTER(thread->tail_id);

	if (!id || tsc - thread->tsc < self->summed_ticks)
		return;
	if (!thread->silences)
		thread->silences = g_hash_table_new(NULL, NULL);

	const size_t ticks = GPOINTER_TO_SIZE(g_hash_table_lookup(thread->silences, id));

	g_hash_table_insert(thread->silences, id, GSIZE_TO_POINTER(ticks + (tsc - thread->tsc)));
}

/* A thread's next event can end a silence, or a call that was switched off. So an empty skip stands
 * in the place of the first one that is not kept. */
static void count_event(struct xr_summarizer *self, struct summarized_thread *thread, uint64_t tsc,
			uint32_t tail_id)
{
	sum_silence(self, thread, tsc);
	if (thread->events++ == 0)
		put_record(self->out, thread->tid, XR_SUMMARY_SKIP, tsc, NULL, 0);
	thread->tsc = thread->event_tsc = tsc;
	thread->tail_id = tail_id;
}

static void add_call(struct xr_summarizer *self, struct summarized_thread *thread,
		     const struct xr_event *event)
{
	const struct xr_summary_filter *filter = self->filter;
	bool is_exit = event->kind == XR_EV_EXIT || event->kind == XR_EV_TAIL_EXIT;

	if (self->seen)
		see_id(self->seen, event->id);
	if (thread->reopening ||
	    (is_exit && (!thread->depth || id_of(&thread->held[thread->depth]) != event->id)) ||
	    (filter && (!is_unwanted(filter, event->id) ||
			next_kept_tsc(filter, event->tsc) == event->tsc))) {
		thread->reopening -= thread->reopening != 0;
		keep(self, thread, event, event->tsc);
		return;
	}
	count_event(self, thread, event->tsc, event->kind == XR_EV_TAIL_EXIT ? event->id : 0);
	if (is_exit) {
		drop_entry(thread);
		return;
	}
	make_room(self, thread);
	thread->held[++thread->depth] =
		(struct held_entry){ xr_fdr_word(event->id, XR_FDR_ENTER), event->tsc };
	if (event->kind == XR_EV_ENTER_ARG)
		attach(self, thread, event);
}

/* Drops the calls that the note ends, if they are all held. Returns whether it did. */
static bool drop_unwound(struct xr_summarizer *self, struct summarized_thread *thread,
			 const struct xr_note *note, uint64_t tsc)
{
	uint64_t left = xr_note_number(note, XR_UNWIND_CALLS);
	uint32_t depth = thread->depth;

	if (self->filter || !left || xr_note_number(note, XR_UNWIND_UNCERTAIN_TICKS))
		return false;
	for (; left && depth; depth--)
		left -= id_of(&thread->held[depth]) == xr_note_number(note, XR_UNWIND_FUNCTION);
	if (left)
		return false;
	sum_silence(self, thread, tsc);
	thread->unwound_calls += thread->depth - depth;
	while (thread->depth > depth)
		drop_entry(thread);
	thread->tsc = tsc;
	thread->tail_id = 0;
	self->head.flags |= XR_SUMMARY_UNWOUND;
	return true;
}

/* `note` has the type XR_NOTE_EVENT if the event is no note. */
static void add_other(struct xr_summarizer *self, struct summarized_thread *thread,
		      const struct xr_event *event, const struct xr_note *note)
{
	if (note->type >= XR_NOTE_EVENT && note->type <= XR_NOTE_RESUME && !self->filter) {
		count_event(self, thread, event->tsc, 0);
		return;
	}
	if ((note->type == XR_NOTE_ARGUMENTS || note->type == XR_NOTE_RESULT) && thread->depth) {
		attach(self, thread, event);
		return;
	}
	if (note->type == XR_NOTE_UNWIND && drop_unwound(self, thread, note, event->tsc))
		return;
	if (note->type == XR_NOTE_REOPEN)
		thread->reopening = xr_note_number(note, XR_REOPEN_ENTRIES);
	self->head.flags |= (note->type == XR_NOTE_REOPEN ? XR_SUMMARY_REOPENS : 0) |
			    (note->type == XR_NOTE_SWITCH ? XR_SUMMARY_SWITCHES : 0);
	keep(self, thread, event, event->tsc);
}

static void add_process_note(struct xr_summarizer *self, const struct xr_event *event,
			     const struct xr_note *note)
{
	const size_t before_bytes = self->out->len;

	/* Whether a call is open when its function is switched off decides how it ends. */
	self->gave_up |= note->type == XR_NOTE_PATCH || note->type >= XR_NOTE_BEGIN;
	if (note->type == XR_NOTE_CLOCK)
		put_record(self->out, XR_NOTE_TID, XR_SUMMARY_SKIP, self->head.last_tsc, NULL, 0);
	put_event(note->type == XR_NOTE_TOTALS ? g_byte_array_set_size(self->totals, 0) : self->out,
		  XR_NOTE_TID, event, event->tsc);
	self->process_bytes += self->out->len - before_bytes;
}

static void add_one(struct xr_summarizer *self, const struct xr_event *event)
{
	struct xr_note note = { .type = XR_NOTE_EVENT };

	if (event->kind == XR_EV_DAMAGE ||
	    (event->kind == XR_EV_CUSTOM && xr_note_has_signature(event->data, event->size_bytes) &&
	     xr_note_parse(event->data, event->size_bytes, &note) != 0)) {
		self->gave_up = true;
		return;
	}
	if (event->tid == XR_NOTE_TID) {
		add_process_note(self, event, &note);
		return;
	}

	struct summarized_thread *thread = thread_of(self, event->tid);

	if (note.type == XR_NOTE_BEGIN || note.type == XR_NOTE_NAME) {
		keep(self, thread, event, 0);
		return;
	}
	self->gave_up |= event->tsc < MAX(thread->tsc, 1) || note.type < XR_NOTE_BEGIN;
	self->head.first_tsc = MIN(self->head.first_tsc, event->tsc);
	self->head.last_tsc = MAX(self->head.last_tsc, event->tsc);
	if (thread->tail_id && event->tsc - thread->tsc >= self->short_ticks &&
	    event->tsc - thread->tsc < self->summed_ticks)
		flush(self, thread);
	if (event->kind <= XR_EV_ENTER_ARG)
		add_call(self, thread, event);
	else
		add_other(self, thread, event, &note);
}

static bool is_plain(uint64_t record)
{
	return 0x15 >> (record & 15) & 1; /* the low four bits are 0, 2 or 4 */
}

/* The common case: add_call() for as many records as are entries, or exits of the top one. Whether
 * a record enters or exits is unpredictable, so no branch asks. */
static inline __attribute__((always_inline)) size_t
hold_calls(const struct xr_summarizer *self, struct summarized_thread *thread,
	   const struct xr_summary_filter *filter, const uint8_t *records, size_t most)
{
	const struct xr_summary_filter rules = filter ? *filter : (struct xr_summary_filter){ 0 };
	const uint64_t kept_tsc = filter ? next_kept_tsc(filter, thread->tsc) : 0;
	const int8_t *steps = filter ? half_steps : self->seen->half_steps;
	const uint32_t step_count = filter ? KINDS : XR_ID_SLOTS * KINDS;
	const uint8_t *at = records, *end = records + most * XR_FDR_FUNCTION_BYTES;
	struct held_entry *top = thread->held + thread->depth;
	const uint64_t short_ticks = self->short_ticks;
	uint64_t tsc = thread->tsc;

#pragma GCC unroll 4
	for (; at != end; at += XR_FDR_FUNCTION_BYTES) {
		const uint32_t word = xr_load_u32(at), ticks = xr_load_u32(at + sizeof(word));
		/* NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): it is a number */
		const ptrdiff_t half_step = steps[word % step_count];

		if (G_UNLIKELY(!half_step) || G_UNLIKELY((top->key ^ word) & (uint64_t)half_step) ||
		    G_UNLIKELY(ticks >= short_ticks) ||
		    (filter && G_UNLIKELY(!is_unwanted(&rules, xr_fdr_word_id(word)) ||
					  tsc + ticks >= kept_tsc)))
			break;
		top[1].key = word;
		top[1].tsc = tsc += ticks;
		top = (struct held_entry *)((char *)top + 2 * half_step);
	}

	const size_t count = (size_t)(at - records) / XR_FDR_FUNCTION_BYTES;

	if (count == 0)
		return 0;

	uint32_t last = xr_load_u32(records + (count - 1) * XR_FDR_FUNCTION_BYTES);

	thread->tail_id = xr_fdr_word_kind(last) == XR_FDR_TAIL_EXIT ? xr_fdr_word_id(last) : 0;
	thread->depth = (uint32_t)(top - thread->held);
	thread->tsc = thread->event_tsc = tsc;
	thread->events += count;
	return count;
}

size_t xr_summarizer_add_calls(struct xr_summarizer *self, uint32_t tid, uint64_t *tsc,
			       const uint8_t *records, size_t most)
{
	size_t count = 0;

	while (count < most && !xr_summarizer_gave_up(self)) {
		struct xr_event one = { .tid = tid,
					.tsc = *tsc,
					.data = records + count * XR_FDR_FUNCTION_BYTES };

		if (!is_plain(*one.data))
			break;
		xr_run_next(&one);
		add_one(self, &one);
		*tsc = one.tsc;
		count++;

		struct summarized_thread *thread = self->thread;

		for (size_t held = SLICE_RECORDS;
		     !self->gave_up && thread->events && held == SLICE_RECORDS; count += held) {
			const uint8_t *next = records + count * XR_FDR_FUNCTION_BYTES;
			size_t slice = MIN(most - count, SLICE_RECORDS);

			make_room(self, thread);
			held = self->filter ? hold_calls(self, thread, self->filter, next, slice)
					    : hold_calls(self, thread, NULL, next, slice);
			*tsc = thread->tsc;
		}
		self->head.last_tsc = MAX(self->head.last_tsc, *tsc);
	}
	return count;
}

bool xr_summarizer_add(struct xr_summarizer *self, const struct xr_event *event)
{
	if (event->kind == XR_EV_RUN)
		xr_summarizer_add_calls(self, event->tid, &(uint64_t){ event->tsc }, event->data,
					event->count);
	else if (!xr_summarizer_gave_up(self))
		add_one(self, event);
	return !xr_summarizer_gave_up(self);
}

bool xr_summarizer_gave_up(const struct xr_summarizer *self)
{
	return self->gave_up || self->out->len > self->limit_bytes;
}

size_t xr_summarizer_thread_bytes(const struct xr_summarizer *self)
{
	size_t size_bytes = self->out->len - self->process_bytes;
	const struct summarized_thread *thread;
	GHashTableIter threads;

	g_hash_table_iter_init(&threads, self->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread))
		size_bytes += SKIP_BYTES + thread->depth * sizeof(struct xr_summary_record) +
			      thread->attached->len + silence_bytes(thread);
	return size_bytes;
}

GBytes *xr_summarizer_finish(struct xr_summarizer *self)
{
	struct summarized_thread *thread;
	GHashTableIter threads;
	GBytes *summary = NULL;

	g_hash_table_iter_init(&threads, self->threads);
	while (!self->gave_up && g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		self->gave_up |= thread->reopening != 0;
		flush(self, thread);
	}
	g_byte_array_append(self->out, self->totals->data, self->totals->len);
	memcpy(self->out->data, &self->head, sizeof(self->head));
	if (!xr_summarizer_gave_up(self))
		summary = g_bytes_new(self->out->data, self->out->len);
	xr_summarizer_free(self);
	return summary;
}
