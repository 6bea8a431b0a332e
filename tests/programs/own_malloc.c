/* Replaces malloc with a traced, locked allocator; a tracer that allocates from a sled re-enters it
 * (exit 3). A new thread's first traced call is made under the lock. Extra flags: -pthread
 * -fno-builtin. Right result: exit 0, stdout "ok own_malloc", 100 calls of note_odd_size. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNTRACED __attribute__((xray_never_instrument))
enum {
	HEADER = 16,
	ODD_SIZE = 7771
};

static _Alignas(16) char arena[256 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile int inside;
static volatile int odd_blocks;

__attribute__((noinline)) void note_odd_size(void)
{
	odd_blocks = odd_blocks + 1;
}

__attribute__((noinline)) void *carve(size_t size)
{
	if (size > sizeof arena || used + size + 2 * HEADER > sizeof arena)
		return NULL;
	char *block = arena + used;
	used += HEADER + ((size + 15) & ~(size_t)15);
	memcpy(block, &size, sizeof size);
	if (size == ODD_SIZE)
		note_odd_size();
	return block + HEADER;
}

UNTRACED void *malloc(size_t size)
{
	if (inside)
		_exit(3); /* a real allocator would deadlock here */
	inside = 1;
	pthread_mutex_lock(&lock);
	void *block = carve(size);
	pthread_mutex_unlock(&lock);
	inside = 0;
	return block;
}
void free(void *block)
{
	(void)block;
}
void *calloc(size_t count, size_t size)
{
	size_t bytes;
	return __builtin_mul_overflow(count, size, &bytes) ? NULL : malloc(bytes);
}
void *realloc(void *old, size_t size)
{
	size_t old_size = 0;
	void *block = malloc(size);
	if (!old || !block)
		return block;
	memcpy(&old_size, (char *)old - HEADER, sizeof old_size);
	return memcpy(block, old, old_size < size ? old_size : size);
}

UNTRACED static void *run(void *arg)
{
	for (int i = 0; i < 100; i++)
		free(malloc(ODD_SIZE));
	return arg;
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL))
		return 2;
	if (odd_blocks != 100)
		return puts("FAIL count"), 1;
	puts("ok own_malloc");
	return 0;
}
