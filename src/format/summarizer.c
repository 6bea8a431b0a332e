/* summarizer.c: each thread's entries are held back on a stack, and dropped when their exits come.
 * Any other record is kept, after the entries that are held and skips for what was dropped. */
#include "format/summarizer.h"

#include "common/note.h"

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
	uint32_t tail_id; /* if the last record was a tail exit */
};

struct xr_summarizer {
	const struct xr_summary_filter *filter;
	size_t limit_bytes;
	bool gave_up;
	struct xr_summary_head head;
	GByteArray *out;
	GByteArray *totals; /* the last totals note, which is the only one that counts */
	size_t process_bytes;
	GHashTable *threads;		  /* struct summarized_thread, by tid */
	struct summarized_thread *thread; /* of the last event */
};

static uint32_t id_of(const struct held_entry *entry)
{
	return xr_fdr_word_id((uint32_t)entry->key);
}

static void free_thread(void *pointer)
{
	struct summarized_thread *thread = pointer;

	g_byte_array_unref(thread->attached);
	g_free(thread->held);
	g_free(thread);
}

struct xr_summarizer *xr_summarizer_new(const struct xr_summary_filter *filter, size_t limit_bytes)
{
	struct xr_summarizer *self = g_new(struct xr_summarizer, 1);

	*self = (struct xr_summarizer){
		filter,
		limit_bytes,
		.head.first_tsc = UINT64_MAX,
		.out = g_byte_array_set_size(g_byte_array_new(), sizeof(self->head)),
		.totals = g_byte_array_new(),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
	};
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

/* Writes the held entries, and a skip at the time of the last record. */
static void flush(struct xr_summarizer *self, struct summarized_thread *thread)
{
	const uint64_t numbers[XR_SKIP_NUMBERS] = {
		[XR_SKIP_EVENTS] = thread->events - thread->depth,
		[XR_SKIP_TICKS_SINCE_EVENT] = thread->tsc - thread->event_tsc,
		[XR_SKIP_UNWOUND_CALLS] = thread->unwound_calls,
	};
	size_t count = XR_SKIP_NUMBERS;

	while (count && !numbers[count - 1])
		count--;
	put_held_entries(self->out, thread);
	if (numbers[XR_SKIP_EVENTS])
		put_record(self->out, thread->tid, thread->tail_id * 16 + XR_SUMMARY_SKIP,
			   thread->tsc, numbers, count * sizeof(*numbers));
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

/* A thread's next event can end a silence, or a call that was switched off. So an empty skip stands
 * in the place of the first one that is not kept. */
static void count_event(struct xr_summarizer *self, struct summarized_thread *thread, uint64_t tsc,
			uint32_t tail_id)
{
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

	if (filter && thread->tail_id && event->tsc - thread->tsc >= filter->long_ticks)
		flush(self, thread);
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
hold_calls(struct summarized_thread *thread, const struct xr_summary_filter *filter,
	   const uint8_t *records, size_t most)
{
	const struct xr_summary_filter rules = filter ? *filter : (struct xr_summary_filter){ 0 };
	const uint64_t kept_tsc = filter ? next_kept_tsc(filter, thread->tsc) : 0;
	/* By a record's low four bits: those in which it must equal the top entry, and the step. An
	 * entry has 0 there, so a record that is not plain never does. */
	static const uint64_t same_bits[16] = {
		0, 15, ~UINT64_C(15), 15, ~UINT64_C(15), 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15
	};
	static const ptrdiff_t step_bytes[16] = {
		sizeof(struct held_entry), [2] = -(ptrdiff_t)sizeof(struct held_entry),
		[4] = -(ptrdiff_t)sizeof(struct held_entry)
	};
	const uint8_t *at = records, *end = records + most * XR_FDR_FUNCTION_BYTES;
	struct held_entry *top = thread->held + thread->depth;
	uint64_t tsc = thread->tsc;

#pragma GCC unroll 4
	for (; at != end; at += XR_FDR_FUNCTION_BYTES) {
		const uint32_t word = xr_load_u32(at), ticks = xr_load_u32(at + sizeof(word));

		if (G_UNLIKELY((top->key ^ word) & same_bits[word % 16]) ||
		    (filter && G_UNLIKELY(!is_unwanted(&rules, xr_fdr_word_id(word)) ||
					  ticks >= rules.long_ticks || tsc + ticks >= kept_tsc)))
			break;
		top[1].key = word;
		top[1].tsc = tsc += ticks;
		top = (struct held_entry *)((char *)top + step_bytes[word % 16]);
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
			held = self->filter ? hold_calls(thread, self->filter, next, slice)
					    : hold_calls(thread, NULL, next, slice);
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
			      thread->attached->len;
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
