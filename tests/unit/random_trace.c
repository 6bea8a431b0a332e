#include "random_trace.h"

#include "common/value_note.h"
#include "format/index_writer.h"

#include <zstd.h>

enum {
	FUNCTIONS = 8,
	THREADS = 3,
	FIBERS = 3,
	MOST_DEPTH = 9,
	WRITES = 14,
	WRITE_BYTES = 256 << 10,
	START_TSC = 1000000000, /* at 3 GHz, so that times are rounded */
	TICKS_PER_NS = 3,
	PID = 100,
};

struct random_stack {
	uint32_t ids[MOST_DEPTH];
	unsigned depth;
	uint64_t number; /* of its suspension */
	uint64_t tsc;	 /* of that too */
};

struct random_thread {
	uint32_t tid;
	uint64_t serial;
	bool is_in_part;
	uint64_t tsc;
	struct random_stack stack;
};

struct generator {
	GRand *random;
	unsigned features;
	uint8_t *bytes;
	uint8_t *at;
	uint32_t blocks;
	uint64_t tsc;	     /* the latest of any thread */
	uint64_t jump_ticks; /* that the counter has gained on the other clocks */
	uint64_t scheduled_tsc;
	uint64_t serials;
	uint64_t suspensions;
	uint64_t events_before;
	uint64_t totals[XR_TOTALS_NUMBERS];
	uint32_t named; /* functions get their names one after another */
	uint32_t rare; /* with RANDOM_RARE, the only one of those functions that this write calls */
	struct random_thread threads[THREADS];
	struct random_stack fibers[FIBERS];
};

#define NUMBERS(...)                                                                               \
	.count = sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t), .numbers = (uint64_t[])   \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}

/* Call it at most once among a function's arguments. Compilers differ in the order in which they
 * evaluate those, and a seed must give the same trace with each. */
static uint32_t below(struct generator *self, uint32_t limit)
{
	return (uint32_t)g_rand_int_range(self->random, 0, (int32_t)limit);
}

/* With a feature of 0, any trace has it. */
static bool happens(struct generator *self, unsigned feature, uint32_t one_in)
{
	return (self->features & feature) == feature && below(self, one_in) == 0;
}

/* The functions are numbered from 1. */
static uint32_t id_of(const struct generator *self, uint32_t number)
{
	return self->features & RANDOM_RARE && number == 7 ? XR_ID_SLOTS + 4 : number;
}

static uint32_t choose_id(struct generator *self)
{
	const uint32_t number = 1 + below(self, self->named);
	const bool is_rare =
		self->features & RANDOM_RARE && (number == 3 || number == 4 || number == 7);

	return is_rare && number != self->rare ? 1 : id_of(self, number);
}

static void put_note(struct generator *self, struct xr_note note, uint32_t delta)
{
	self->at = xr_note_put(self->at, &note, (int32_t)delta);
}

static uint8_t *begin_block(struct generator *self, uint32_t tid, uint64_t tsc)
{
	uint8_t *block = self->at;

	self->at = xr_fdr_begin_block(block, PID, tid, ++self->blocks, 0, tsc);
	return block;
}

static uint32_t step(struct generator *self, struct random_thread *thread)
{
	const bool is_long = happens(self, 0, 60);
	uint32_t ticks = below(self, is_long ? 60000 : 8);

	if (!is_long)
		ticks *= below(self, 90);
	/* Whether such a silence is long depends on the rate. */
	if (happens(self, RANDOM_RATES, 200))
		ticks = XR_LONG_SILENCE_NS * TICKS_PER_NS - 300 + below(self, 600);
	thread->tsc += ticks;
	return ticks;
}

static void put_values(struct generator *self, uint32_t id, uint8_t type)
{
	uint8_t tail[XR_VALUE_HEAD_BYTES + sizeof(uint64_t)];

	if (!(self->features & RANDOM_VALUES) || id % 2 == 0)
		return;
	xr_stored_value_put(tail, XR_VALUE_PRESENT, &(uint64_t){ below(self, 3) },
			    sizeof(uint64_t));
	put_note(self,
		 (struct xr_note){ type, NUMBERS(id), .tail = tail, .tail_bytes = sizeof(tail) },
		 0);
}

static void put_call(struct generator *self, struct random_thread *thread, uint32_t id,
		     enum xr_fdr_function_kind kind)
{
	if (kind == XR_FDR_EXIT)
		put_values(self, id, XR_NOTE_RESULT);
	self->at = xr_fdr_put_function(self->at, xr_fdr_word(id, kind), step(self, thread));
	if (kind == XR_FDR_ENTER_ARG)
		self->at = xr_fdr_put_metadata(self->at, XR_FDR_CALL_ARGUMENT, below(self, 3), 0);
	if (kind == XR_FDR_ENTER || kind == XR_FDR_ENTER_ARG)
		put_values(self, id, XR_NOTE_ARGUMENTS);
	self->totals[XR_TOTALS_EVENTS]++;
}

static void unwind(struct generator *self, struct random_thread *thread)
{
	struct random_stack *stack = &thread->stack;
	unsigned depth = stack->depth - 1 - below(self, MIN(stack->depth, 3));
	uint64_t calls = 0, uncertain_ticks = happens(self, 0, 4) ? below(self, 500) : 0;

	for (unsigned i = depth; i < stack->depth; i++)
		calls += stack->ids[i] == stack->ids[depth];
	if (!happens(self, 0, 4))
		put_note(self,
			 (struct xr_note){ XR_NOTE_UNWIND,
					   NUMBERS(stack->ids[depth], calls, uncertain_ticks) },
			 step(self, thread));
	stack->depth = depth;
}

static void switch_stacks(struct generator *self, struct random_thread *thread)
{
	struct random_stack *fiber = &self->fibers[below(self, FIBERS)], resumed = *fiber;
	/* A fiber cannot be resumed before another thread has suspended it. */
	const uint32_t waited = (uint32_t)(MAX(resumed.tsc, thread->tsc) - thread->tsc);

	thread->tsc += waited;
	*fiber = thread->stack;
	fiber->number = fiber->depth ? ++self->suspensions : 0;

	const uint32_t ticks = waited + step(self, thread);

	put_note(self,
		 (struct xr_note){
			 XR_NOTE_SWITCH, NUMBERS(fiber->number, resumed.number, below(self, 2)),
			 .tail = resumed.ids, .tail_bytes = resumed.depth * sizeof(*resumed.ids) },
		 ticks);
	fiber->tsc = thread->tsc;
	thread->stack = resumed;
}

static void put_record(struct generator *self, struct random_thread *thread)
{
	struct random_stack *stack = &thread->stack;

	if (happens(self, 0, 50)) {
		const uint32_t ticks = step(self, thread);

		put_note(self,
			 (struct xr_note){ XR_NOTE_ANNOTATION, .tail = "xyz",
					   .tail_bytes = 1 + below(self, 3) },
			 ticks);
		self->totals[XR_TOTALS_EVENTS]++;
	} else if (stack->depth && happens(self, RANDOM_UNWINDING, 40)) {
		unwind(self, thread);
	} else if (happens(self, RANDOM_UNWINDING, 200)) {
		put_call(self, thread, choose_id(self), XR_FDR_EXIT);
	} else if (happens(self, RANDOM_FIBERS, 400)) {
		switch_stacks(self, thread);
	} else if (happens(self, RANDOM_LOSSES, 400)) {
		put_note(self, (struct xr_note){ XR_NOTE_GAP, NUMBERS(7) }, step(self, thread));
		self->totals[XR_TOTALS_LOST] += 7;
		stack->depth = below(self, stack->depth + 1);
	} else if (happens(self, RANDOM_CLOCKS, 600)) {
		self->at = xr_fdr_put_cpu(self->at, 1, thread->tsc -= below(self, 900));
	} else if (below(self, MOST_DEPTH) >= stack->depth) {
		stack->ids[stack->depth] = choose_id(self);
		put_call(self, thread, stack->ids[stack->depth++],
			 happens(self, 0, 20) ? XR_FDR_ENTER_ARG : XR_FDR_ENTER);
	} else {
		put_call(self, thread, stack->ids[--stack->depth],
			 happens(self, 0, 4) ? XR_FDR_TAIL_EXIT : XR_FDR_EXIT);
	}
}

static void introduce(struct generator *self, struct random_thread *thread)
{
	const char name[] = { 't', (char)('0' + thread->serial % 2), '\0' };

	put_note(self, (struct xr_note){ XR_NOTE_BEGIN, NUMBERS(thread->serial) }, 0);
	self->at = xr_fdr_put_cpu(self->at, 0, thread->tsc);
	put_note(self, (struct xr_note){ XR_NOTE_NAME, .tail = name, .tail_bytes = sizeof(name) },
		 0);
	if (thread->stack.depth)
		put_note(self, (struct xr_note){ XR_NOTE_REOPEN, NUMBERS(thread->stack.depth) }, 0);
	for (unsigned i = 0; i < thread->stack.depth; i++)
		self->at = xr_fdr_put_function(self->at,
					       xr_fdr_word(thread->stack.ids[i], XR_FDR_ENTER), 0);
	thread->is_in_part = true;
}

static void put_thread_block(struct generator *self, uint64_t start_tsc)
{
	/* The last thread is silent for most of the time. */
	struct random_thread *thread = &self->threads[below(self, THREADS - !happens(self, 0, 5))];

	if (happens(self, RANDOM_NEW_THREADS, 12))
		*thread =
			(struct random_thread){ thread->tid, ++self->serials, .tsc = thread->tsc };
	thread->tsc = MAX(thread->tsc, start_tsc);

	uint8_t *block = begin_block(self, thread->tid,
				     thread->is_in_part ? thread->tsc : XR_NOTE_BEGIN_TSC);

	if (!thread->is_in_part)
		introduce(self, thread);
	for (uint32_t records = happens(self, 0, 10) ? 600 : 1 + below(self, 60); records;
	     records--)
		put_record(self, thread);
	xr_fdr_end_block(block, self->at);
	self->tsc = MAX(self->tsc, thread->tsc);
}

static void name_function(struct generator *self, uint32_t number)
{
	const char letter = (char)('a' + number - 1), names[] = { letter, '\0', letter, '\0' };
	const uint32_t id = id_of(self, number);

	put_note(self,
		 (struct xr_note){ XR_NOTE_FUNCTION, NUMBERS(id), .tail = names,
				   .tail_bytes = sizeof(names) },
		 0);
	for (uint64_t side = 0; side < 2; side++)
		put_note(self,
			 (struct xr_note){ XR_NOTE_VALUE_TYPE,
					   NUMBERS(id, id, side, 0, XR_VALUE_UNSIGNED, 8),
					   .tail = "v", .tail_bytes = 2 },
			 0);
}

static void put_clock(struct generator *self)
{
	uint64_t time_ns = (self->tsc - self->jump_ticks) / TICKS_PER_NS;

	put_note(self,
		 (struct xr_note){ XR_NOTE_CLOCK, NUMBERS(self->tsc, time_ns, time_ns, time_ns) },
		 0);
}

/* Its period is well ahead of the events, as the collector's comes before them. */
static void put_schedule(struct generator *self)
{
	const uint64_t length_ns = 2000000, start_tsc = self->scheduled_tsc;
	struct xr_schedule_span spans[8];

	for (unsigned i = 0; i < G_N_ELEMENTS(spans); i++)
		spans[i] = (struct xr_schedule_span){
			PID + below(self, THREADS), below(self, XR_SCHEDULE_STATES),
			(int64_t)(i * length_ns / G_N_ELEMENTS(spans)), below(self, 200000)
		};
	self->scheduled_tsc += length_ns * TICKS_PER_NS;
	put_note(self,
		 (struct xr_note){ XR_NOTE_SCHEDULE,
				   NUMBERS(start_tsc, self->scheduled_tsc, length_ns, length_ns),
				   .tail = spans, .tail_bytes = sizeof(spans) },
		 0);
}

static void put_head(struct generator *self, unsigned part, bool is_first)
{
	uint8_t *block = begin_block(self, XR_NOTE_TID, is_first ? XR_NOTE_BEGIN_TSC : self->tsc);
	const uint32_t id = 1 + below(self, FUNCTIONS);

	if (is_first)
		put_note(self,
			 (struct xr_note){ XR_NOTE_PROCESS,
					   NUMBERS(1, 1, PID, 1, 0, part, START_TSC / TICKS_PER_NS,
						   START_TSC, 0, 0, self->events_before),
					   .tail = "app", .tail_bytes = 4 },
			 0);
	if (happens(self, RANDOM_CLOCKS, 2 * WRITES)) {
		put_clock(self);
		self->jump_ticks += 90000000;
		self->scheduled_tsc += 90000000;
		self->tsc += 90000000;
	}
	put_clock(self);
	for (uint32_t i = 1; is_first && i <= self->named; i++)
		name_function(self, i);
	if (self->named < FUNCTIONS)
		name_function(self, ++self->named);
	while (self->features & RANDOM_WAITS && self->scheduled_tsc < self->tsc + 9000000)
		put_schedule(self);
	if (happens(self, RANDOM_PATCHES, 6))
		put_note(self,
			 (struct xr_note){
				 XR_NOTE_PATCH,
				 NUMBERS(below(self, 3), self->tsc + below(self, 200000), 1),
				 .tail = &id, .tail_bytes = sizeof(id) },
			 0);
	xr_fdr_end_block(block, self->at);
}

static void append(const struct generator *self, GByteArray *file, const void *bytes,
		   size_t size_bytes)
{
	const size_t bound = ZSTD_compressBound(size_bytes);
	g_autofree uint8_t *packed = g_malloc(bound);

	if (self->features & RANDOM_COMPRESSED)
		g_byte_array_append(file, packed,
				    (guint)ZSTD_compress(packed, bound, bytes, size_bytes, 1));
	else
		g_byte_array_append(file, bytes, (guint)size_bytes);
}

static void make_write(struct generator *self, unsigned part, bool is_first)
{
	const uint64_t rate = TICKS_PER_NS * UINT64_C(1000000000) +
			      (self->features & RANDOM_RATES ? part * 5000000 : 0);
	const struct xr_log_header header = {
		XR_FDR_VERSION, XR_LOG_FDR, 3, rate, 0, XR_LOG_WRITER
	};

	self->rare = below(self, FUNCTIONS);
	self->at = is_first ? mempcpy(self->bytes, &header, sizeof(header)) : self->bytes;
	put_head(self, part, is_first);

	const uint64_t start_tsc = self->tsc;

	for (uint32_t blocks = below(self, 6); blocks; blocks--)
		put_thread_block(self, start_tsc);

	uint8_t *block = begin_block(self, XR_NOTE_TID, self->tsc);

	put_note(self,
		 (struct xr_note){ XR_NOTE_TOTALS, XR_TOTALS_NUMBERS, .numbers = self->totals }, 0);
	xr_fdr_end_block(block, self->at);
}

static void write_part(struct generator *self, struct random_trace *trace, unsigned part)
{
	struct xr_index_writer *writer = xr_index_writer_new(0);
	GByteArray *file = trace->indexed[part] = g_byte_array_new();

	self->events_before += self->totals[XR_TOTALS_EVENTS];
	memset(self->totals, 0, sizeof(self->totals));
	for (unsigned i = 0; i < THREADS; i++)
		self->threads[i].is_in_part = false;
	for (unsigned i = 0; i < WRITES; i++) {
		make_write(self, part, i == 0);
		append(self, file, self->bytes, (size_t)(self->at - self->bytes));
		xr_index_writer_add(writer, self->bytes, (size_t)(self->at - self->bytes));
		xr_index_writer_end_write(writer, file->len);
	}

	g_autoptr(GBytes) index = xr_index_writer_block(writer, UINT64_MAX);
	const struct xr_index_pointer pointer = xr_index_pointer_to(file->len);

	trace->plain_bytes[part] = file->len;
	append(self, file, g_bytes_get_data(index, NULL), g_bytes_get_size(index));
	if (self->features & RANDOM_COMPRESSED)
		g_byte_array_append(file, (const uint8_t *)&pointer, sizeof(pointer));
	xr_index_writer_free(writer);
}

void random_trace_init(struct random_trace *trace, unsigned seed, unsigned features)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autofree uint8_t *bytes = g_malloc(WRITE_BYTES);
	struct generator self = { random,
				  features,
				  bytes,
				  .tsc = START_TSC,
				  .scheduled_tsc = START_TSC,
				  .named = FUNCTIONS / 2 };

	for (unsigned i = 0; i < THREADS; i++)
		self.threads[i] = (struct random_thread){ PID + i, .serial = ++self.serials };
	for (unsigned part = 0; part < RANDOM_PARTS; part++)
		write_part(&self, trace, part);
	trace->length_ns = (self.tsc - self.jump_ticks - START_TSC) / TICKS_PER_NS;
}

void random_trace_fini(struct random_trace *trace)
{
	for (unsigned part = 0; part < RANDOM_PARTS; part++)
		g_byte_array_unref(trace->indexed[part]);
}
