/* random_log SEED FORMAT [THREADS [CALLS]]: prints a seeded log that llvm-xray reads correctly.
 * FORMAT is yaml, basicN or fdrN, where N is the version. It shares no code with the product. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	ENTER,
	EXIT,
	TAIL_EXIT,
	ENTER_ARG,
	CUSTOM,
	TYPED
};
enum {
	THREADS = 16,
	FUNCTIONS = 9,
	DEPTH = 7,
	PID = 4242,
	BUFFER_BYTES = 1024,
};

#define RATE 2400000000U

struct thread {
	uint32_t tid;
	uint32_t stack[DEPTH];
	int depth;
	uint16_t cpu;
	uint64_t tsc;
	uint8_t block[BUFFER_BYTES];
	size_t used;
};

static uint64_t seed, now = 1000;
static uint32_t blocks;
static int version = 1;
static char format;

static uint32_t below(uint32_t limit)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(seed >> 33) % limit;
}

static void put(struct thread *thread, uint64_t value, size_t size_bytes)
{
	memcpy(thread->block + thread->used, &value, size_bytes);
	thread->used += size_bytes;
}

static void put_metadata(struct thread *thread, int kind, uint64_t first, size_t first_bytes,
			 uint64_t second)
{
	size_t end = thread->used + 16;

	put(thread, (uint64_t)kind << 1 | 1, 1);
	put(thread, first, first_bytes);
	put(thread, second, first_bytes < 8 ? 8 : 7);
	thread->used = end;
}

static void end_block(struct thread *thread)
{
	if (format == 'f' && thread->used && version == 1) {
		put_metadata(thread, 1, 0, 8, 0);
		thread->used = BUFFER_BYTES;
	} else if (format == 'f' && thread->used) {
		memcpy(thread->block + 1, &(uint64_t){ thread->used - 16 }, 8);
	}
	fwrite(thread->block, 1, thread->used, stdout);
	memset(thread->block, 0, sizeof(thread->block));
	thread->used = 0;
}

/* llvm-xray needs the wall time's two fields to rise, and each thread to start at the same time. */
static void begin_block(struct thread *thread)
{
	if (version > 1)
		put_metadata(thread, 7, 0, 8, 0);
	put_metadata(thread, 0, thread->tid, 4, 0);
	blocks++;
	put_metadata(thread, 4, blocks, 8, blocks);
	if (version > 2)
		put_metadata(thread, 9, PID, 4, 0);
	put_metadata(thread, 2, thread->cpu, 2, thread->tsc);
}

static void put_fdr(struct thread *thread, int kind, uint32_t id, uint64_t value, uint16_t cpu)
{
	size_t payload_bytes = version == 1 ? 8 : 3; /* llvm-xray reads version 1's padding */

	if (!thread->used)
		begin_block(thread);
	if (cpu != thread->cpu)
		put_metadata(thread, 2, cpu, 2, thread->tsc = now);
	else if (now - thread->tsc > INT32_MAX)
		put_metadata(thread, 3, thread->tsc = now, 8, 0);
	if (kind == CUSTOM && version < 5) {
		put_metadata(thread, 5, payload_bytes, 4, now);
		if (version == 4)
			memcpy(thread->block + thread->used - 3, &cpu, sizeof(cpu));
	} else if (kind >= CUSTOM) {
		put_metadata(thread, kind == TYPED ? 8 : 5, payload_bytes, 4, now - thread->tsc);
		thread->tsc = now;
	} else {
		put(thread, id << 4 | (uint32_t)kind << 1 | (now - thread->tsc) << 32, 8);
		thread->tsc = now;
	}
	if (kind >= CUSTOM)
		put(thread,
		    'e' | 'v' << 8 | ('0' + value % 10) << 16 | UINT64_C(0x7878787878) << 24,
		    payload_bytes);
	else if (kind == ENTER_ARG)
		put_metadata(thread, 6, value, 8, 0);
}

static void put_basic(struct thread *thread, int kind, uint32_t id, uint64_t value, uint16_t cpu)
{
	uint64_t who = thread->tid | (uint64_t)(version > 2 ? PID : 0) << 32;

	put(thread, (uint64_t)cpu << 16 | (uint64_t)kind << 24 | (uint64_t)id << 32, 8);
	put(thread, now, 8);
	put(thread, who, 8);
	put(thread, 0, 8);
	if (kind != ENTER_ARG)
		return;
	put(thread, 1 | (uint64_t)id << 32, 8);
	put(thread, who, 8);
	put(thread, value, 8);
	put(thread, 0, 8);
}

static void emit(struct thread *thread, int kind, uint32_t id)
{
	static const char *const kinds[] = { "enter", "exit", "tail-exit", "enter-arg" };
	uint16_t cpu = below(40) ? thread->cpu : (uint16_t)below(200);
	uint64_t value = (uint64_t)below(1U << 30) << below(34);

	if (format == 'f') {
		put_fdr(thread, kind, id, value, cpu);
	} else if (format == 'b') {
		put_basic(thread, kind, id, value, cpu);
	} else {
		printf("  - { type: 0, func-id: %u, cpu: %u, thread: %u, kind: function-%s, tsc: "
		       "%" PRIu64,
		       id, cpu, thread->tid, kinds[kind], now);
		if (kind == ENTER_ARG)
			printf(", args: [ %" PRIu64 " ]", value);
		puts(" }");
	}
	thread->cpu = cpu;
	if (thread->used > BUFFER_BYTES - 80)
		end_block(thread);
}

static void step(struct thread *thread, bool deeper)
{
	now += below(500) ? 1 + below(1U << below(16)) : 5000000000U;
	if (!deeper) {
		emit(thread, below(8) ? EXIT : TAIL_EXIT, thread->stack[--thread->depth]);
		return;
	}
	thread->stack[thread->depth] = 1 + below(FUNCTIONS);
	emit(thread, below(8) || (format == 'b' && version == 1) ? ENTER : ENTER_ARG,
	     thread->stack[thread->depth]);
	thread->depth++;
	if (format == 'f' && !below(10)) {
		now++;
		emit(thread, version == 5 && below(2) ? TYPED : CUSTOM, 0);
	}
}

int main(int argc, char **argv)
{
	static struct thread threads[THREADS];
	long calls = argc > 4 ? strtol(argv[4], NULL, 10) : 2000;
	int count = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 3;

	if (argc < 3 || count < 1 || count > THREADS)
		return 2;
	seed = strtoull(argv[1], NULL, 10);
	format = argv[2][0];
	if (format == 'y') {
		printf("---\nheader:\n  version: 1\n  type: 0\n  constant-tsc: true\n"
		       "  nonstop-tsc: true\n  cycle-frequency: %u\nrecords:\n",
		       RATE);
	} else {
		version = argv[2][strlen(argv[2]) - 1] - '0';

		uint64_t header[] = { (uint64_t)version | (format == 'f') << 16 | 3UL << 32, RATE,
				      BUFFER_BYTES, 0 };

		fwrite(header, sizeof(header), 1, stdout);
	}
	for (int i = 0; i < count; i++) {
		threads[i] =
			(struct thread){ .tid = 100 + i, .stack = { 1 }, .depth = 1, .tsc = now };
		emit(&threads[i], ENTER, 1);
	}
	while (calls) {
		struct thread *thread = &threads[below(count)];
		bool deeper = thread->depth == 0 || (thread->depth < DEPTH && below(2));

		step(thread, deeper);
		calls -= deeper;
	}
	for (int i = 0; i < count; i++) {
		while (threads[i].depth)
			step(&threads[i], false);
		end_block(&threads[i]);
	}
	return 0;
}
